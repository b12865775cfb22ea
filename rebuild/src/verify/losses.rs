//! The note of what a repair gave up on, so that later checks can tell it from new damage.
//!
//! It has a hash on each line. A sync may add other such notes.

use std::collections::BTreeSet;

use annals_model::hash::Item;
use annals_store::notes::{Note, Topic};
use annals_store::{Hash, Store};

use super::report::{Area, Problem};
use crate::Result;

const PACK: &str = "pack ";
const CHUNK: &str = "chunk ";

#[derive(Default)]
pub(super) struct Losses {
    pub versions: BTreeSet<Hash>,
    /// Packs of which nothing says what they held.
    pub packs: BTreeSet<Hash>,
    /// Chunks that were lost here, or by another machine before it sent their captures.
    pub chunks: BTreeSet<Item>,
    /// Notes that are gone with their spares.
    pub notes: BTreeSet<(Topic, Hash)>,
}

/// Checks all notes in `raw/`, and reads those of losses.
pub(super) fn read(store: &Store, problems: &mut Vec<Problem>) -> Result<Losses> {
    let (mut losses, mut sound) = (Losses::default(), BTreeSet::new());
    for topic in Topic::ALL {
        for Note { name, bytes, harmed } in topic.of(store).read()? {
            let Some(bytes) = bytes else {
                losses.notes.insert((topic, name));
                problems.push(lost_note(store, (topic, name)));
                continue;
            };
            let reason = "it is damaged or missing, but the other copy of this note is sound";
            problems.extend(harmed.map(|path| Problem::new(Area::Raw, &path, reason)));
            sound.insert((topic, name));
            if topic == Topic::Lost {
                String::from_utf8_lossy(&bytes).lines().for_each(|line| losses.take_in(line));
            }
        }
    }
    losses.notes.retain(|note| !sound.contains(note));
    Ok(losses)
}

/// Whether a note of excluded sessions is gone, whether or not a repair has given it up.
pub(crate) fn has_lost_exclusions(store: &Store) -> Result<bool> {
    Ok(read(store, &mut Vec::new())?.notes.iter().any(|(topic, _)| *topic == Topic::Excluded))
}

impl Losses {
    fn take_in(&mut self, line: &str) {
        let hash_after = |start| line.strip_prefix(start)?.parse::<Hash>().ok();
        self.versions.extend(hash_after(""));
        self.packs.extend(hash_after(PACK));
        self.chunks.extend(line.strip_prefix(CHUNK).and_then(|name| name.parse::<Item>().ok()));
        self.notes.extend(Topic::ALL.into_iter().filter_map(|it| Some((it, hash_after(label(it))?))));
    }
}

fn label(topic: Topic) -> &'static str {
    match topic {
        Topic::Lost => "note ",
        Topic::Excluded => "excluded ",
    }
}

pub(super) fn lost_note(store: &Store, (topic, name): (Topic, Hash)) -> Problem {
    let reason = match topic {
        Topic::Lost => "this note of an earlier loss is gone, so something may be missing that nothing names",
        Topic::Excluded => "this note of the sessions in excluded projects is gone",
    };
    Problem::new(Area::Raw, &topic.of(store).path(name), reason)
}

/// Makes these the only known losses, and ceases to expect the notes among them.
pub(super) fn write(store: &Store, losses: &Losses) -> Result<()> {
    let kept = add(store, losses)?;
    for topic in Topic::ALL {
        let is_needless = |note: &Note| match note.bytes {
            Some(_) => topic == Topic::Lost && Some(note.name) != kept,
            None => losses.notes.contains(&(topic, note.name)),
        };
        let needless = topic.of(store).read()?.into_iter().filter(is_needless);
        topic.of(store).remove(&Vec::from_iter(needless.map(|note| note.name)))?;
    }
    Ok(())
}

/// Notes that `chunks` were lost before their captures came here. The caller holds the writer's lock.
pub(crate) fn note_lost_elsewhere(store: &Store, chunks: BTreeSet<Item>) -> Result<()> {
    add(store, &Losses { chunks, ..Losses::default() }).map(drop)
}

/// Writes one more note, unless it would be empty.
fn add(store: &Store, Losses { versions, packs, chunks, notes }: &Losses) -> Result<Option<Hash>> {
    let note: String = (versions.iter().map(|hash| format!("{hash}\n")))
        .chain(packs.iter().map(|name| format!("{PACK}{name}\n")))
        .chain(chunks.iter().map(|name| format!("{CHUNK}{name}\n")))
        .chain(notes.iter().map(|&(topic, name)| format!("{}{name}\n", label(topic))))
        .collect();
    Ok((!note.is_empty()).then(|| Topic::Lost.of(store).add(note.as_bytes())).transpose()?)
}
