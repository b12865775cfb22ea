//! What is kept of a conversation that has been embedded.

use annals_meaning::{Fingerprint, Vector};
use annals_model::MessageId;
use annals_model::event::Key;
use annals_rebuild::views::editions::Edition;
use annals_rebuild::views::vectors::VectorFiles;
use serde::{Deserialize, Serialize};

/// What grows comes first, so that the start of a file stays as it is.
#[derive(Serialize, Deserialize)]
pub(super) struct Embedded {
    pub passages: Vec<EmbeddedPassage>,
    model: Fingerprint,
    release: Key,
}

#[derive(Serialize, Deserialize)]
pub(super) struct EmbeddedPassage {
    pub message: MessageId,
    /// Of what the model was given, so that it is not given the same again.
    pub digest: Key,
    pub vector: Vector,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freshness {
    Current,
    /// Later messages, or a later release, may know more of its text for secrets than was masked.
    Outdated,
}

impl Embedded {
    pub(super) fn new(passages: Vec<EmbeddedPassage>, model: Fingerprint) -> Self {
        Self { passages, model, release: release() }
    }

    /// What `model` has made of the conversation, in this edition or an earlier one.
    pub(super) fn read(
        files: &VectorFiles,
        edition: Edition,
        model: Fingerprint,
    ) -> Option<(Self, Freshness)> {
        let (own, bytes) = files.read(edition.conversation)?;
        let embedded = postcard::from_bytes(&bytes).ok().filter(|it: &Self| it.model == model)?;
        let is_current = own == edition && embedded.release == release();
        Some((embedded, if is_current { Freshness::Current } else { Freshness::Outdated }))
    }

    pub(super) fn is_pending(files: &VectorFiles, edition: Edition, model: Fingerprint) -> bool {
        !matches!(Self::read(files, edition, model), Some((_, Freshness::Current)))
    }
}

fn release() -> Key {
    Key::of(env!("CARGO_PKG_VERSION"))
}
