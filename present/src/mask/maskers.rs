//! Keeps a masker up to date with the secrets that any conversation of the archive gives away.

use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use annals_model::Title;
use annals_query::search::{Hide, Mask, Rules};
use annals_query::{Queries, Result};
use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::masker::{Maskable, Masker, Secrets};
use crate::secrets::find_in_stored;

/// What hides secrets from a query, and from the model that embeds for it.
pub static RULES: LazyLock<Rules> = LazyLock::new(|| Rules {
    edition: this_build(),
    keeps_findings: true,
    secrets_in: |stored| find_in_stored(stored, |found| found.secret.to_owned()),
    knowing: |secrets| Box::new(Masker::default().knowing(secrets)),
});

pub(crate) struct Maskers {
    archive: Queries,
    general: Masker,
    latest: Mutex<Option<(Mask, Masker)>>,
}

impl Maskers {
    pub(crate) fn new(archive: Queries, general: Masker) -> Self {
        Self { archive, general, latest: Mutex::default() }
    }

    /// Knows no secret of the archive. It is for what the reader typed, where any other would confirm a guess.
    pub(super) fn general(&self) -> &Masker {
        &self.general
    }

    /// For all text that has been read by now. Text that is read later may have more secrets.
    pub(crate) fn current(&self) -> Result<Masker> {
        let latest = if self.general.masking().secrets == Secrets::Kept { None } else { self.latest()? };
        Ok(latest.map_or_else(|| self.general.clone(), |(_, masker)| masker))
    }

    /// Of the index as it is now. There is none before the first import.
    pub(super) fn mask(&self) -> Result<Option<Mask>> {
        Ok(self.latest()?.map(|(mask, _)| mask))
    }

    fn latest(&self) -> Result<Option<(Mask, Masker)>> {
        let kept = lock(&self.latest).clone();
        if kept.as_ref().is_some_and(|(mask, _)| mask.is_current()) {
            return Ok(kept);
        }
        let Some(mask) = self.archive.mask(*RULES)? else { return Ok(None) };
        // What was read before an erasure may still hold the secrets that went with it.
        let earlier = kept.as_ref().map_or(&self.general, |(_, masker)| masker);
        let masker = earlier.knowing(&mask.secrets().keys().cloned().collect());
        *lock(&self.latest) = Some((mask.clone(), masker.clone()));
        Ok(Some((mask, masker)))
    }
}

impl Hide for Masker {
    fn text(&self, text: &str) -> String {
        self.mask(text.to_owned()).into_inner()
    }

    fn part(&self, part: &mut Value) {
        part.mask_with(self);
    }

    fn title(&self, title: &mut Title) {
        title.mask_with(self);
    }
}

/// Any other build may find other secrets, even one of the same version.
fn this_build() -> Option<u64> {
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    Some(FxBuildHasher.hash_one((env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?)))
}

fn lock<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}
