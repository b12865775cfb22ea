//! Applies a mask to the conversations that a search comes upon, reading each for its secrets at most once.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use tantivy::DocId;

use super::mask::{Hide, Mask};
use super::scan::{entries, look_through};
use super::segment::Segment;

pub(crate) struct Hiders<'a> {
    mask: Mask,
    conversations: FxHashMap<u64, Conversation<'a>>,
}

#[derive(Default)]
struct Conversation<'a> {
    entries: Vec<(&'a Segment, Vec<(u64, DocId)>)>,
    hider: OnceLock<tantivy::Result<Box<dyn Hide>>>,
}

impl<'a> Hiders<'a> {
    pub(crate) fn new(segments: &'a [Segment], mask: Mask) -> Self {
        let mut conversations = FxHashMap::<u64, Conversation<'a>>::default();
        for segment in segments {
            for run in entries(segment, |_| true).chunk_by(|a, b| a.0 == b.0) {
                let own = &mut conversations.entry(run[0].0).or_default().entries;
                match own.last_mut() {
                    Some((last, entries)) if std::ptr::eq(*last, segment) => entries.extend(run),
                    _ => own.push((segment, run.to_vec())),
                }
            }
        }
        Self { mask, conversations }
    }

    /// `None` for a conversation that has no entries.
    pub(crate) fn of(&self, conversation: u64) -> tantivy::Result<Option<&dyn Hide>> {
        let Some(Conversation { entries, hider }) = self.conversations.get(&conversation) else {
            return Ok(None);
        };
        // On one thread: with rayon, it could take up another candidate meanwhile and wait for itself.
        let hider = hider.get_or_init(|| {
            let mut secrets = Vec::new();
            for (segment, entries) in entries {
                secrets.extend(look_through(segment, entries, &self.mask.secrets_in)?);
            }
            Ok((self.mask.knowing)(secrets))
        });
        hider.as_deref().map(Some).map_err(Clone::clone)
    }
}
