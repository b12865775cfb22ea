//! Makes one conversation from a chat's copies, of which a database is fuller than a transcript.

use annals_model::event::{Key, Link, Role};
use annals_model::thread::{Assembly, File, Kind, Rejection, Thread, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Place, editor, store, workspace};
use crate::rows::Version;

pub(super) fn chat<'a>(id: &str, files: &[File<'a>], workspaces: &[File<'a>]) -> Assembly<'a> {
    let mut thread = Thread::new(id, Kind::Chat);
    let (mut copies, mut rejections) = (Vec::new(), Vec::new());
    let mut empty = Vec::new();
    let reject =
        |file: &File<'_>, reason: &str| Rejection { file: file.handle, offset: 0, reason: reason.to_owned() };
    for file in files {
        match Place::of(file.path) {
            Some(Place::Store(_)) => match store::turns(file) {
                Ok(turns) => copies.push((0, turns)),
                Err(reason) => rejections.push(reject(file, reason)),
            },
            Some(Place::Editor) => {
                editor::fill(file, &mut thread);
                copies.push((0, std::mem::take(&mut thread.turns)));
            }
            Some(Place::Transcript { parent, is_text, .. }) => {
                thread.parent = thread.parent.or(parent.map(str::to_owned));
                let pieces = file.records.iter().flat_map(|record| Version::of(file, record).pieces());
                copies.push((1 + u8::from(is_text), pieces.map(Turn::new).collect()));
                if !file.records.is_empty() {
                    empty.push(reject(file, "the transcript holds no message in a known form"));
                }
            }
            _ => {}
        }
    }
    thread.turns = merge(copies);
    if thread.turns.is_empty() && thread.responses.is_empty() {
        rejections.append(&mut empty);
        return Assembly { rejections, ..Assembly::default() };
    }

    let records = || files.iter().flat_map(|file| file.records);
    thread.describe(records());
    thread.recorded_models.dedup();
    thread.parent = records().flat_map(|it| it.sessions()).find_map(|it| it.parent.clone()).or(thread.parent);
    thread.parent.take_if(|parent| parent.is_empty() || parent == id);
    thread.kind = if thread.parent.is_some() { Kind::Subagent } else { Kind::Chat };
    let (mut named, mut spawned) = (None, FxHashSet::default());
    for link in records().flat_map(|record| record.links()) {
        match link {
            Link::SideFile(workspace) => named = Some(&**workspace),
            Link::Spawn { call, agent } if spawned.insert(call) => {
                thread.spawned.push((*call, agent.clone()));
            }
            _ => {}
        }
    }
    thread.project = thread.project.or_else(|| workspace::project(id, named, workspaces));
    Assembly { threads: vec![thread], ledger: None, rejections }
}

/// The best copy by rank and length. An exchange that only a poorer one has follows as abandoned.
fn merge(mut copies: Vec<(u8, Vec<Turn<'_>>)>) -> Vec<Turn<'_>> {
    copies.sort_by_cached_key(|(rank, turns)| {
        let active = turns.iter().filter(|turn| !turn.abandoned && turn.role != Role::Context).count();
        (active == 0, *rank, std::cmp::Reverse(active))
    });
    let mut copies = copies.into_iter().map(|(_, turns)| turns);
    let mut merged = copies.next().unwrap_or_default();
    let prompt =
        |turn: &Turn<'_>| turn.pieces.first().filter(|_| turn.role == Role::User).map(|it| it.message.digest);
    let mut known: FxHashSet<_> = merged.iter().filter_map(prompt).collect();
    for turns in copies {
        let mut is_new = false;
        for turn in turns {
            is_new = prompt(&turn).map_or(is_new, |digest| known.insert(digest));
            merged.extend(is_new.then_some(Turn { abandoned: true, ..turn }));
        }
    }
    merged
}

/// All messages in reading order, with whether each is abandoned.
///
/// One that only an older list has follows the active message that it followed there. The `rest` come last.
pub(super) fn weave(active: &[Key], older: Vec<&[Key]>, rest: impl Iterator<Item = Key>) -> Vec<(Key, bool)> {
    let on_branch: FxHashSet<_> = active.iter().copied().collect();
    let mut placed = on_branch.clone();
    let mut after: FxHashMap<Option<Key>, Vec<Key>> = FxHashMap::default();
    for list in older {
        let mut anchor = None;
        for &id in list {
            if on_branch.contains(&id) {
                anchor = Some(id);
            } else if placed.insert(id) {
                after.entry(anchor).or_default().push(id);
            }
        }
    }
    let mut woven = Vec::new();
    for anchor in std::iter::once(None).chain(active.iter().copied().map(Some)) {
        woven.extend(anchor.map(|id| (id, false)));
        woven.extend(after.remove(&anchor).into_iter().flatten().map(|id| (id, true)));
    }
    woven.extend(rest.filter(|id| placed.insert(*id)).map(|id| (id, true)));
    woven
}
