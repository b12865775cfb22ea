//! The transcripts read last, so that scrolling through a long one does not assemble it again for each part.

use std::sync::{Arc, Mutex};

use annals_model::Conversation;
use annals_query::{Branches, Queries, Transcript};

use crate::app::locked;
use crate::failure::Result;

const KEPT: usize = 4;

/// Each with whether it has all branches, the latest last.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Vec<(bool, Arc<Transcript>)>>);

impl Recent {
    /// The transcript of `conversation`, which must be as the archive has it now.
    pub(super) fn get(
        &self,
        archive: &Queries,
        conversation: &Conversation,
        all_branches: bool,
    ) -> Result<Arc<Transcript>> {
        let all_branches = all_branches && conversation.abandoned_count > 0;
        // Held while reading, as the browser asks for several parts of one transcript at once.
        let mut recent = locked(&self.0);
        let known =
            recent.iter().position(|(all, it)| *all == all_branches && it.conversation == *conversation);
        let transcript = match known {
            Some(at) => recent.remove(at).1,
            None => {
                Arc::new(archive.transcript(&conversation.id.to_string(), Branches::all_if(all_branches))?)
            }
        };
        if recent.len() == KEPT {
            recent.remove(0);
        }
        recent.push((all_branches, transcript.clone()));
        Ok(transcript)
    }
}
