//! Opens the mask through which a reader that must not see secrets asks its questions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use annals_model::{ConversationId, lineage};
use annals_rebuild::archive::Snapshot;
use annals_rebuild::views::{Derived, Views};
use annals_rebuild::{Error, Result};
use annals_search::{IndexResult, Known, Mask, Rules};
use rustc_hash::FxHashMap;

use crate::parents::parents;
use crate::{Filter, Queries};

/// An import that was cut short, in an archive that cannot be written, leaves the index ahead for good.
const PATIENCE: Duration = Duration::from_secs(2);

impl Queries {
    /// What `first` makes of a new mask. If it meets damage, the index is mended and it gets another.
    pub fn with_mask<T>(&self, rules: Rules, first: impl Fn(Mask) -> IndexResult<T>) -> Result<T> {
        let folder = Derived::current(&self.archive.store).index();
        let open = |snapshot: Snapshot, may_wait: bool| {
            let (families, commit) = (families(&snapshot.views)?, snapshot.mark.index);
            drop(snapshot);
            let answer = Mask::open(&folder, rules, families).and_then(|mask| {
                let is_ahead = annals_search::mark(&folder)?.and_then(|it| it.parse().ok()) > Some(commit);
                (!(is_ahead && may_wait)).then(|| first(mask)).transpose()
            });
            answer.map_err(|error| Error::from_index(&folder, error))
        };
        // An import commits the index a moment before the views, which tell whose subagent a new conversation is.
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.archive.read(|snapshot| open(snapshot, Instant::now() < deadline))? {
                Some(answer) => return Ok(answer),
                None => std::thread::sleep(PATIENCE / 100),
            }
        }
    }
}

impl Filter {
    /// What its mask, if it has one, knows of a conversation.
    pub(crate) fn known(&self, id: ConversationId) -> Result<Option<Arc<Known>>> {
        let known = |mask: &Mask| mask.of(id.0).map_err(|error| Error::from_index(mask.folder(), error));
        self.mask.as_ref().map(known).transpose()
    }
}

/// Each conversation that has subagents, with all of them however deep. They hand secrets to one another.
fn families(views: &Views) -> Result<Vec<Arc<[u64]>>> {
    let parents = parents(views)?;
    let mut families = FxHashMap::<_, Vec<_>>::default();
    for &child in parents.keys() {
        let root = lineage::root(child, |id| parents.get(&id).copied());
        families.entry(root).or_insert_with(|| vec![root.0]).push(child.0);
    }
    Ok(families.into_values().map(Arc::from).collect())
}
