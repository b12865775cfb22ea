//! Which conversations get vectors, and how to tell that theirs are out of date.

use annals_model::event::{Key, Millis};
use annals_model::thread::Kind;
use annals_model::{ConversationId, lineage};
use rustc_hash::FxHashMap;

use super::Views;
use super::rows::ConversationRow;
use crate::Result;

/// A conversation that gets vectors.
pub struct Subject {
    pub edition: Edition,
    pub ended_at: Millis,
    pub prompts: u32,
}

/// A conversation as it is at one time, with its subagents: any of them may show that a word of it is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edition {
    pub conversation: ConversationId,
    pub(super) digest: Key,
}

impl Subject {
    /// A subagent is none. It is found as its parent, whose prompts and replies say what the work was.
    pub fn all(views: &Views) -> Result<Vec<Self>> {
        let (mut all, mut contents, mut parents) = (Vec::new(), Vec::new(), FxHashMap::default());
        views.scan(&[], |ConversationRow { conversation: it, content, .. }| {
            contents.push((it.id, content));
            parents.extend(it.parent.map(|parent| (it.id, parent)));
            let edition = Edition { conversation: it.id, digest: Key::of(it.title.context()) };
            let subject = Self { edition, ended_at: it.ended_at, prompts: it.prompt_count };
            all.extend((it.kind != Kind::Subagent && it.parent.is_none()).then_some(subject));
        })?;
        let eldest = |id| lineage::root(id, |id| parents.get(&id).copied());
        let mut families = FxHashMap::<_, Key>::default();
        for (id, content) in contents {
            let family = families.entry(eldest(id)).or_default();
            *family = family.and_number(content.0);
        }
        for Self { edition: Edition { conversation, digest }, .. } in &mut all {
            *digest = digest.and_number(families[&eldest(*conversation)].0);
        }
        Ok(all)
    }
}
