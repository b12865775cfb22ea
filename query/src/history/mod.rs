//! Every change of a file or a folder, over all conversations, and what the file held.

mod content;
mod moves;
mod patching;
mod recovery;
mod replay;
mod target;

use annals_model::content::How;
use annals_rebuild::Result;
use annals_search::{Cue, Traced};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

pub use self::content::{Cause, Content, Doubt, Moment, NoContent};
use self::moves::before_move;
pub use self::target::Target;
use crate::acts::Act;
use crate::exchange::{Effect, Exchange};
use crate::paths::last_part;
use crate::{Filter, Queries};

#[derive(Clone, Debug, Default, Serialize)]
pub struct History {
    /// Newest first.
    pub edits: Vec<Edit>,
    /// Of all pages.
    pub total: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Edit {
    #[serde(flatten)]
    pub act: Act,
    #[serde(flatten)]
    pub effect: Effect,
}

impl Queries {
    /// Up to `limit` changes from `offset` on.
    pub fn history(&self, target: &Target, filter: &Filter, offset: usize, limit: usize) -> Result<History> {
        if !self.exists() {
            return Ok(History::default());
        }
        self.with_acts(filter, |acts| {
            let mut all =
                target.find(self, acts, &[Cue::Changed(target.name()), Cue::Folder(target.name())])?.traced;
            let first = all.first().filter(|it| last_part(&it.path) == target.name());
            let former = before_move(acts, first)?.into_iter().filter(|it| it.trace.how != How::Read);
            all = former.chain(all).collect();
            let mut seen = FxHashSet::default();
            all.retain(|it| seen.insert((it.conversation, it.trace.ordinal, it.path.clone())));
            let page = Vec::from_iter(all.iter().rev().skip(offset).take(limit));
            let transcripts = acts.transcripts(page.iter().copied())?;
            let edit = |(act, traced): (Option<Act>, &Traced)| {
                let exchange = Exchange::read(transcripts.get(&traced.conversation)?, traced);
                act.map(|act| exchange.map(|it| Edit { act, effect: it.effect() }))
            };
            let edits =
                acts.describe(&page)?.into_par_iter().zip(page).filter_map(edit).collect::<Result<_>>()?;
            Ok(History { edits, total: all.len() })
        })
    }
}
