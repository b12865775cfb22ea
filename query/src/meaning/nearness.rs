//! How near each conversation's meaning is to a question's.

use annals_meaning::Vector;
use annals_model::{ConversationId, MessageId};
use annals_rebuild::Result;
use annals_rebuild::views::editions::Subject;
use annals_rebuild::views::vectors::VectorFiles;
use annals_search::Meaning;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::choice::Choice;
use super::embedded::{Embedded, Freshness};
use super::error::Error;
use crate::{Filter, Queries};

/// Unrelated texts stay below this similarity.
const RELATED: f32 = 0.4;
/// How much more a conversation's nearer passages count than its others.
const SHARPNESS: f32 = 10.0;
/// With few conversations, their spread is chance. Many spread by about twice this.
const MIN_SPREAD: f32 = 0.04;

#[derive(Default)]
pub(crate) struct Nearness {
    pub meaning: Meaning,
    /// Those that have vectors.
    pub conversations: FxHashMap<ConversationId, Near>,
}

#[derive(Clone, Copy)]
pub(crate) struct Near {
    /// In standard deviations above the archive's mean, which makes models alike.
    pub score: f32,
    /// Its nearest passage, if that is near enough to be an answer without any of the words.
    pub related: Option<MessageId>,
}

impl Queries {
    /// Of all conversations, whichever `filter` admits. Behind its mask, outdated vectors do not count.
    pub(crate) fn nearness(&self, question: &str, filter: &Filter) -> Result<Nearness> {
        let (choice, question) = match self.vector_of(question) {
            Ok(both) => both,
            Err(meaning) => return Ok(Nearness { meaning, ..Nearness::default() }),
        };
        let subjects = self.archive.read(|snapshot| Subject::all(&snapshot.views))?;
        let files = VectorFiles::current(&self.archive.store);
        let compare = |subject: &Subject| {
            let (embedded, freshness) = Embedded::read(&files, subject.edition, choice.fingerprint)?;
            let is_safe = freshness == Freshness::Current || filter.mask.is_none();
            is_safe.then(|| Some((subject.edition.conversation, Near::of(&embedded, &question)?)))
        };
        let compared: Vec<_> = subjects.par_iter().filter_map(compare).collect();
        let is_partial = 10 * (subjects.len() - compared.len()) > subjects.len();
        let mut all = Vec::from_iter(compared.into_iter().flatten());
        standardize(&mut all);
        let meaning = if is_partial { Meaning::Partial } else { Meaning::Used };
        Ok(Nearness { meaning, conversations: all.into_iter().collect() })
    }

    /// Or why there is none. Words still answer then.
    fn vector_of(&self, question: &str) -> Result<(Choice, Vector), Meaning> {
        let unusable = |_: Error| Meaning::Unusable;
        let choice = self.meaning_choice().map_err(unusable)?.ok_or(Meaning::Off)?;
        let model = choice.load().map_err(unusable)?;
        if !model.understands(question) {
            return Err(Meaning::NotUnderstood);
        }
        Ok((choice, model.embed(question).map_err(|_| Meaning::Unusable)?))
    }
}

impl Near {
    /// The nearest passage alone would favour long conversations, and the mean would drown it. This lies between.
    fn of(embedded: &Embedded, question: &Vector) -> Option<Self> {
        let all =
            Vec::from_iter(embedded.passages.iter().map(|it| (it.vector.similarity(question), it.message)));
        let &(best, message) = all.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let mean = all.iter().map(|it| (SHARPNESS * it.0).exp()).sum::<f32>() / all.len() as f32;
        Some(Self { score: mean.ln() / SHARPNESS, related: (best >= RELATED).then_some(message) })
    }
}

fn standardize(all: &mut [(ConversationId, Near)]) {
    let count = all.len() as f32;
    let mean = all.iter().map(|(_, it)| it.score).sum::<f32>() / count;
    let spread = (all.iter().map(|(_, it)| (it.score - mean).powi(2)).sum::<f32>() / count).sqrt();
    all.iter_mut().for_each(|(_, it)| it.score = (it.score - mean) / spread.max(MIN_SPREAD));
}
