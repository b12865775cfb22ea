//! Which entries give a secret away, kept beside the index so that the same text is read for secrets only once.
//!
//! A segment never gains an entry, so what was found in it stays complete. The file holds places and hashes but no
//! text, and goes with the index. One that is damaged, or is of other rules, counts as empty.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use annals_model::event::Key;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tantivy::DocId;

use super::Part;
use super::scan::{self, STRETCH, Stored, look_through};
use super::segment::Segment;

const FILE: &str = "findings";
const DRAFT: &str = "findings.new";
/// Each of these entries may cost a block of its own, so a thread takes only this many.
const SCATTERED: usize = 8;

/// Each secret, with the conversation and the message of every entry that gives it away.
pub type Secrets = BTreeMap<String, BTreeSet<(u64, u64)>>;

type Look = fn(Stored<'_>) -> Vec<String>;
/// For each conversation, the sum of its entries' digests. A merge of segments adds these up.
type Sums = FxHashMap<u64, u64>;

/// Of one segment.
#[derive(Serialize, Deserialize)]
struct Found {
    sightings: Vec<Sighting>,
    /// The [`Sums`] of the conversations that have no sighting here.
    clean: Vec<(u64, u64)>,
}

#[derive(Serialize, Deserialize)]
struct Sighting {
    secret: Key,
    conversation: u64,
    message: u64,
    entry: DocId,
    /// Of the entry, in bytes.
    size: usize,
}

/// All that `look` finds in the index. It is kept for the next reader only with an `edition` and `may_write`.
pub(crate) fn secrets(
    folder: &Path,
    edition: Option<u64>,
    may_write: bool,
    look: Look,
) -> tantivy::Result<Secrets> {
    let segments = Segment::open_all(folder)?;
    let mut kept = edition.and_then(|edition| load(folder, edition)).unwrap_or_default();
    let known = Vec::from_iter(segments.iter().map(|it| kept.remove(&it.name())));
    let has_news = known.iter().any(Option::is_none);
    // The segments that are left have been merged into new ones, or removed.
    let clean = sums(kept.into_values().flat_map(|it| it.clean));
    let all = segments
        .par_iter()
        .zip(known)
        .map(|(segment, known)| known.map_or_else(|| read(segment, &clean, look), Ok))
        .collect::<tantivy::Result<Vec<_>>>()?;
    if let Some(edition) = edition.filter(|_| has_news && may_write) {
        let _an_archive_may_be_read_only = save(folder, edition, &segments, &all);
    }
    spell_out(&segments, &all, look)
}

/// Leaves out the conversations that have here just the entries which were `clean` before a merge.
fn read(segment: &Segment, clean: &Sums, look: Look) -> tantivy::Result<Found> {
    let mut entries = scan::entries(segment, |traits| !traits.is_trace());
    let mut own = sums(entries.iter().map(|&(conversation, entry)| {
        let facts = segment.facts(conversation, entry);
        (conversation, Key(facts.digest).and_number(facts.message).and_number(facts.traits.0).0)
    }));
    // A title's digest is only of its start.
    entries.retain(|(conversation, entry)| {
        clean.get(conversation) != own.get(conversation) || segment.traits(*entry).part() == Part::Title
    });
    let sight = |entry: DocId, stored: Stored<'_>| {
        let Stored { conversation, message, text, shape, .. } = stored;
        let (keys, size) = (BTreeSet::from_iter(look(stored).iter().map(Key::of)), text.len() + shape.len());
        Vec::from_iter(keys.into_iter().map(|secret| Sighting { secret, conversation, message, entry, size }))
    };
    let stretches = entries.par_chunks(STRETCH).map(|it| look_through(segment, it, &sight));
    let sightings = Vec::from_iter(stretches.collect::<tantivy::Result<Vec<_>>>()?.into_iter().flatten());
    for sighting in &sightings {
        own.remove(&sighting.conversation);
    }
    Ok(Found { sightings, clean: own.into_iter().collect() })
}

fn sums(parts: impl Iterator<Item = (u64, u64)>) -> Sums {
    let mut sums = Sums::default();
    for (conversation, part) in parts {
        let sum = sums.entry(conversation).or_default();
        *sum = sum.wrapping_add(part);
    }
    sums
}

/// Finds each secret again, in the shortest entry that still gives it away.
fn spell_out(segments: &[Segment], all: &[Found], look: Look) -> tantivy::Result<Secrets> {
    let mut by_secret = FxHashMap::<Key, Vec<(usize, &Sighting)>>::default();
    for (number, (segment, found)) in segments.iter().zip(all).enumerate() {
        for sighting in found.sightings.iter().filter(|it| !segment.reader.is_deleted(it.entry)) {
            by_secret.entry(sighting.secret).or_default().push((number, sighting));
        }
    }
    let mut wanted: Vec<Vec<(u64, DocId)>> = vec![Vec::new(); segments.len()];
    for &(number, sighting) in by_secret.values().filter_map(|all| all.iter().min_by_key(|it| it.1.size)) {
        wanted[number].push((sighting.conversation, sighting.entry));
    }
    for entries in &mut wanted {
        entries.sort_unstable_by_key(|it| it.1);
        entries.dedup();
    }
    let texts = scan::look_through_all(segments, &wanted, SCATTERED, look)?;
    let with_places = |text: String| {
        let sightings = by_secret.get(&Key::of(&text)).into_iter().flatten();
        let places = BTreeSet::from_iter(sightings.map(|(_, it)| (it.conversation, it.message)));
        (text, places)
    };
    Ok(BTreeSet::from_iter(texts).into_iter().map(with_places).collect())
}

/// By the name of each segment.
fn load(folder: &Path, edition: u64) -> Option<BTreeMap<String, Found>> {
    let bytes = fs::read(folder.join(FILE)).ok()?;
    let (checksum, rest) = bytes.split_first_chunk()?;
    (u32::from_le_bytes(*checksum) == crc32fast::hash(rest)).then_some(())?;
    let (written_by, rest) = postcard::take_from_bytes::<u64>(rest).ok()?;
    (written_by == edition).then_some(())?;
    postcard::from_bytes(rest).ok()
}

/// Readers write without a lock. What two of them garble fails its checksum.
fn save(folder: &Path, edition: u64, segments: &[Segment], all: &[Found]) -> io::Result<()> {
    let by_name = BTreeMap::from_iter(segments.iter().map(Segment::name).zip(all));
    let bytes = postcard::to_stdvec(&(edition, &by_name)).map_err(io::Error::other)?;
    let (draft, mut options) = (folder.join(DRAFT), File::options());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(&draft)?;
    // Asked once the file is open: after an erasure, its path leads into another index, which must learn nothing of this one.
    if !by_name.keys().any(|name| folder.join(name).with_extension("store").exists()) {
        return fs::remove_file(&draft);
    }
    let written = file.write_all(&[&crc32fast::hash(&bytes).to_le_bytes()[..], &bytes].concat());
    drop(file);
    written.and_then(|()| fs::rename(&draft, folder.join(FILE))).or_else(|_| fs::remove_file(&draft))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Entry, Writer};

    fn change(folder: &Path, work: impl FnOnce(&mut Writer)) {
        let mut writer = Writer::open(folder).unwrap();
        work(&mut writer);
        writer.commit("mark").unwrap();
        writer.finish().unwrap();
    }

    fn add(folder: &Path, conversation: u64, text: &str) {
        let entry =
            Entry { conversation, digest: Key::of(text).0, text: text.to_owned(), ..Entry::default() };
        change(folder, |writer| writer.add(entry).unwrap());
    }

    fn marked(stored: Stored<'_>) -> Vec<String> {
        Vec::from_iter(stored.text.strip_prefix("key=").map(str::to_owned))
    }

    /// Under the edition of [`marked`], this shows which entries are read.
    fn everything(stored: Stored<'_>) -> Vec<String> {
        vec![stored.text.trim_start_matches("key=").to_owned()]
    }

    fn found(folder: &Path, edition: u64, look: Look) -> Vec<String> {
        secrets(folder, Some(edition), true, look).unwrap().into_keys().collect()
    }

    #[test]
    fn only_new_text_is_read_unless_the_rules_change_or_the_file_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        add(folder, 7, "first");
        assert!(found(folder, 1, marked).is_empty());
        add(folder, 7, "second");
        assert_eq!(found(folder, 1, everything), ["second"]);
        assert_eq!(found(folder, 2, everything), ["first", "second"]);

        assert!(found(folder, 3, marked).is_empty());
        let mut bytes = fs::read(folder.join(FILE)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(folder.join(FILE), bytes).unwrap();
        assert_eq!(found(folder, 3, everything), ["first", "second"]);
    }

    #[test]
    fn a_merge_has_only_the_conversations_read_that_have_changed_or_hold_a_secret() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        for (conversation, text) in [(1, "still"), (1, "calm"), (2, "key=walrus"), (3, "growing")] {
            add(folder, conversation, text);
        }
        assert_eq!(found(folder, 1, marked), ["walrus"]);
        add(folder, 3, "grown");
        change(folder, |writer| writer.compact().unwrap());
        assert_eq!(found(folder, 1, everything), ["growing", "grown", "walrus"]);
    }

    #[test]
    fn a_secret_is_kept_without_its_text_and_lasts_while_an_entry_gives_it_away() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        change(folder, |writer| {
            for conversation in 1..9 {
                let text = if conversation < 3 { "key=walrus" } else { "plain" }.to_owned();
                writer.add(Entry { conversation, message: 5, text, ..Entry::default() }).unwrap();
            }
        });
        let places = || secrets(folder, Some(1), true, marked).unwrap().remove("walrus").map(Vec::from_iter);
        assert_eq!(places(), Some(vec![(1, 5), (2, 5)]));
        assert_eq!(memchr::memmem::find(&fs::read(folder.join(FILE)).unwrap(), b"walrus"), None);
        change(folder, |writer| writer.remove(1));
        assert_eq!(places(), Some(vec![(2, 5)]));
        change(folder, |writer| writer.remove(2));
        assert_eq!(places(), None);
    }

    #[test]
    fn nothing_is_written_into_an_index_that_replaced_the_one_read() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        add(folder, 7, "key=erased");
        let segments = Segment::open_all(folder).unwrap();
        let found = read(&segments[0], &Sums::default(), marked).unwrap();
        fs::remove_dir_all(folder).unwrap();
        add(folder, 7, "kept");
        save(folder, 1, &segments, &[found]).unwrap();
        assert!(!folder.join(FILE).exists() && !folder.join(DRAFT).exists());
    }
}
