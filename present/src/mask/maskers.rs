//! A masker for each conversation, which knows the secrets found anywhere in it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use annals_model::ConversationId;
use annals_query::{Queries, Result};
use rustc_hash::FxHashMap;

use super::masker::{Masker, Secrets};
use super::repeats;

pub(crate) struct Maskers {
    archive: Queries,
    general: Masker,
    learnt: Mutex<FxHashMap<ConversationId, Masker>>,
}

impl Maskers {
    pub(crate) fn new(archive: Queries, general: Masker) -> Self {
        Self { archive, general, learnt: Mutex::default() }
    }

    /// For what belongs to no one conversation.
    pub(crate) fn general(&self) -> &Masker {
        &self.general
    }

    pub(crate) fn of(&self, id: ConversationId) -> Result<Masker> {
        self.learn([id])?;
        Ok(self.learnt().get(&id).unwrap_or(&self.general).clone())
    }

    /// Reads these conversations in one pass, which is quicker than one by one.
    pub(crate) fn learn(&self, ids: impl IntoIterator<Item = ConversationId>) -> Result<()> {
        if self.general.masking().secrets == Secrets::Kept {
            return Ok(());
        }
        let new = Vec::from_iter(ids.into_iter().filter(|id| !self.learnt().contains_key(id)));
        let mut secrets = FxHashMap::from_iter(new.iter().map(|&id| (id, Vec::new())));
        for (secret, id) in self.archive.scan_within(&new, repeats::secrets_in)? {
            secrets.entry(id).or_default().push(secret);
        }
        self.learnt().extend(secrets.into_iter().map(|(id, secrets)| (id, self.general.knowing(secrets))));
        Ok(())
    }

    fn learnt(&self) -> MutexGuard<'_, FxHashMap<ConversationId, Masker>> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
