//! Works out what redacting texts would change, refuses what would wreck the archive, and has the rest erased.

mod shape;
mod survey;

use std::collections::BTreeSet;
use std::path::PathBuf;

use annals_ingest::{Redactions, Text};
use annals_model::ConversationId;
use annals_store::{IoContext, Redaction, Tombstone};
use serde::Serialize;

use self::survey::{Keys, survey};
use crate::views::rows::{GroupRow, Holdings, ONLY};
use crate::{Archive, Error, Refusal, Result};

/// A word that is in more files than this is nobody's secret.
const COMMON: usize = 20;
/// Default passwords that later history will use as words, however rare they are in the archive so far.
const EVERYDAY_WORDS: &str = "administrator cassandra changeit changeme clickhouse database developer development \
    elasticsearch keycloak kubernetes localhost minioadmin password postgres postgresql production rabbitmq \
    raspberry username wordpress";

/// What a redaction changes. It holds nothing of the texts, and no title, since that may quote one.
#[derive(Debug, Default, Serialize)]
pub struct RedactionPlan {
    pub conversations: BTreeSet<ConversationId>,
    /// Where the clients wrote the archived files that hold the texts. Those are never touched.
    pub source_files: BTreeSet<PathBuf>,
    /// How many of the texts were redacted before.
    pub already_redacted: usize,
    #[serde(skip)]
    redactions: Vec<Redaction>,
    #[serde(skip)]
    earlier: Vec<Redaction>,
}

impl RedactionPlan {
    /// Recognises these texts, and all that were redacted before.
    pub fn all_redactions(&self) -> Redactions {
        Redactions::new(&[&self.redactions[..], &self.earlier].concat())
    }
}

/// What redacting `texts` would change. Fails with [`Error::Unredactable`] if one must stay.
pub fn plan_redaction(archive: &Archive, texts: &[&str]) -> Result<RedactionPlan> {
    let holdings = archive.read(|snapshot| snapshot.views.get::<Holdings>(ONLY))?.unwrap_or_default();
    let earlier = holdings
        .tombstones
        .iter()
        .filter_map(|it| if let Tombstone::Text(it) = it { Some(*it) } else { None });
    let mut plan = RedactionPlan { earlier: earlier.collect(), ..RedactionPlan::default() };
    let earlier = Redactions::new(&plan.earlier);
    let mut wanted = BTreeSet::new();
    for &text in texts {
        if EVERYDAY_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(text)) {
            return Err(Refusal::EverydayWord.into());
        }
        let parts = Text::with_parts(text).map_err(Refusal::Unfit)?;
        let mut stored = text.as_bytes().to_vec();
        if earlier.apply(&mut stored) {
            let stored = String::from_utf8_lossy(&stored);
            if Text::is_filler(&stored) {
                plan.already_redacted += 1;
                continue;
            }
            // The archive has this text with a part of it redacted.
            wanted.extend(Text::new(&stored));
        }
        wanted.extend(parts);
    }
    for text in wanted {
        let redaction = text.redaction().context("write", archive.folder())?;
        if text.is_wordlike() {
            check_word(archive, redaction)?;
        }
        plan.redactions.push(redaction);
    }
    let found = survey(archive, &Redactions::new(&plan.redactions), Keys::OfRecords)?;
    plan.source_files = found.files;
    plan.conversations = archive.read(|snapshot| {
        let rows = found.groups.iter().map(|name| snapshot.views.get::<GroupRow>(name.key()));
        Ok(rows.collect::<Result<Vec<_>>>()?.into_iter().flatten().flat_map(|it| it.conversations).collect())
    })?;
    Ok(plan)
}

/// Removes the texts from all that is stored, and keeps them from coming back.
pub fn redact(archive: &Archive, plan: &RedactionPlan) -> Result<()> {
    archive.bury("redact", |_| Ok((plan.redactions.iter().copied().map(Tombstone::Text).collect(), ())))
}

/// Formats and prose are made of words, so a word must be shown to be neither.
fn check_word(archive: &Archive, word: Redaction) -> Result<()> {
    match survey(archive, &Redactions::new(&[word]), Keys::All)?.files.len() {
        0 => Err(Refusal::UnknownWord.into()),
        1..=COMMON => Ok(()),
        files => Err(Error::from(Refusal::CommonWord(files))),
    }
}
