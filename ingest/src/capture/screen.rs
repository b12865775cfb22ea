//! Keeps forgotten sessions and excluded projects out of the archive.
//!
//! A barred group's own files stay out whole. Its records in shared files become *holes*: spaces, which keep
//! every other record at its offset. The same judgement serves a capture and the erasure of stored bytes.

use std::io::{self, BufRead, Read, Seek};
use std::ops::Range;

use annals_clients::read::{MAX_RECORD, Parsed, Reader, expansion_limit};
use annals_clients::{Encoding, Framing, Grouping};
use annals_model::event::Event;
use annals_store::{Hash, Tombstone};
use rustc_hash::{FxHashMap, FxHashSet};

/// A file's header is sought in this many bytes first.
const HEAD: u64 = 64 << 10;

/// The groups of one source that stay out, by the hashes of their names.
#[derive(Debug, Default)]
pub struct Barred {
    groups: FxHashMap<Hash, (Reason, Vec<(u64, Hash)>)>,
    side_files: FxHashSet<Hash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Reason {
    Forgotten,
    Excluded,
    Unclaimed,
}

impl Reason {
    pub fn text(self) -> &'static str {
        match self {
            Self::Forgotten => "erased by `annals forget`",
            Self::Excluded => "its project is excluded in the config file, or its session was forgotten",
            Self::Unclaimed => "no session names it yet, so it may belong to an excluded project",
        }
    }
}

/// What the archive may hold of a file.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    All,
    Nothing(Reason),
    /// These bytes: the start of a forgotten session's file, which a fork continues.
    Only(Vec<u8>),
    /// All but these ranges, which are sorted.
    Holes(Vec<Range<u64>>),
}

impl Barred {
    pub fn forget(&mut self, tombstone: &Tombstone) {
        let (reason, kept) =
            self.groups.entry(tombstone.group).or_insert_with(|| (Reason::Forgotten, tombstone.kept.clone()));
        // A later tombstone that keeps less wins, on every machine and in any order.
        kept.retain(|start| tombstone.kept.contains(start));
        *reason = Reason::Forgotten;
    }

    pub fn exclude(&mut self, group: &str) {
        self.groups.entry(Hash::of(group.as_bytes())).or_insert((Reason::Excluded, Vec::new()));
    }

    /// Bars a group's spilled outputs and pastes, but not its transcripts.
    pub fn exclude_side_files(&mut self, group: &str) {
        self.side_files.insert(Hash::of(group.as_bytes()));
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn holds(&self, group: &str) -> bool {
        !self.is_empty() && self.groups.contains_key(&Hash::of(group.as_bytes()))
    }

    /// Judges a file as it is archived: for a database, that is its journal. `file` is left anywhere.
    pub fn judge(&self, reader: Reader<'_>, mut file: impl Read + Seek) -> io::Result<Verdict> {
        let group = match &reader.kind.grouping {
            _ if self.is_empty() => return Ok(Verdict::All),
            Grouping::PerRecord => return self.judge_records(reader, file),
            Grouping::Path(group) => group.clone(),
            Grouping::Header => reader.file_group(header(reader, &mut file)?.as_deref()),
        };
        let hash = Hash::of(group.as_bytes());
        let Some((reason, kept)) = self.groups.get(&hash) else {
            // A session that is resumed after it was forgotten starts subagents that no tombstone names.
            if let Some(parent) = parent(reader, &group, &mut file)?
                && let Some((reason, _)) = self.groups.get(&Hash::of(parent.as_bytes()))
            {
                return Ok(Verdict::Nothing(*reason));
            }
            let is_side_file = matches!(reader.kind.framing, Framing::Text | Framing::Opaque)
                && self.side_files.contains(&hash);
            return Ok(if is_side_file { Verdict::Nothing(Reason::Excluded) } else { Verdict::All });
        };
        for &(size, hash) in kept {
            let mut start = Vec::new();
            decoded(reader, &mut file)?.take(size).read_to_end(&mut start)?;
            if Hash::of(&start) == hash {
                let is_compressed = matches!(reader.kind.encoding, Encoding::Zstd);
                return Ok(Verdict::Only(if is_compressed {
                    zstd::encode_all(&start[..], 0)?
                } else {
                    start
                }));
            }
        }
        Ok(Verdict::Nothing(*reason))
    }

    /// Tells whether each new line of a database's journal, given in order, may be archived.
    pub(super) fn line_filter<'a>(&'a self, reader: Reader<'a>) -> impl FnMut(&[u8]) -> bool + 'a {
        let mut subagents = FxHashSet::<String>::default();
        move |line: &[u8]| {
            if self.is_empty() || reader.kind.grouping != Grouping::PerRecord {
                return true;
            }
            let Ok(Parsed { group: Some(group), record, .. }) = reader.record(line.trim_ascii_end(), 0)
            else {
                return true;
            };
            let mut parents = record.sessions().filter_map(|session| session.parent.as_ref());
            if parents.any(|parent| self.holds(parent) || subagents.contains(parent)) {
                subagents.insert(group.clone());
            }
            !self.holds(&group) && !subagents.contains(&group)
        }
    }

    fn judge_records(&self, reader: Reader<'_>, mut file: impl Read + Seek) -> io::Result<Verdict> {
        let (mut holes, mut unreadable, mut reason, mut has_others) = (Vec::new(), Vec::new(), None, false);
        let mut sort = |Parsed { group, record, .. }: Parsed| match group
            .and_then(|it| self.groups.get(&Hash::of(it.as_bytes())))
        {
            Some((why, _)) => {
                holes.push(record.offset..record.end());
                reason = Some(*why);
            }
            None if matches!(record.events.first(), Some(Event::Damaged(_))) => {
                unreadable.push(record.offset..record.end())
            }
            None => has_others = true,
        };
        let read = reader.read(decoded(reader, &mut file)?, 0, &mut sort)?;
        let is_lines = reader.kind.framing == Framing::Lines;
        if is_lines {
            unreadable.push(read..file.seek(io::SeekFrom::End(0))?);
        }
        // What cannot be parsed goes too, if it names a barred session.
        for range in unreadable.into_iter().filter(|range| !range.is_empty()) {
            file.seek(io::SeekFrom::Start(range.start))?;
            for quoted in io::BufReader::new(file.by_ref().take(range.end - range.start)).split(b'"') {
                if let Some((why, _)) = self.groups.get(&Hash::of(&quoted?)) {
                    holes.push(range.clone());
                    reason = Some(*why);
                    break;
                }
            }
        }
        holes.sort_unstable_by_key(|hole| hole.start);
        Ok(match reason {
            None => Verdict::All,
            Some(_) if is_lines => Verdict::Holes(holes),
            Some(reason) if !has_others => Verdict::Nothing(reason),
            Some(_) => {
                let mut document = Vec::new();
                decoded(reader, &mut file)?.read_to_end(&mut document)?;
                Verdict::Holes(with_commas(document, holes))
            }
        })
    }
}

/// The bytes that spans count, from the start of `file`.
pub(super) fn decoded<'a>(
    reader: Reader<'_>,
    file: &'a mut (impl Read + Seek),
) -> io::Result<Box<dyn Read + 'a>> {
    let size = file.seek(io::SeekFrom::End(0))?;
    file.rewind()?;
    Ok(match reader.kind.encoding {
        Encoding::Zstd => Box::new(zstd::Decoder::new(file)?.take(expansion_limit(size))),
        Encoding::Plain | Encoding::Rows(_) => Box::new(file),
    })
}

fn header(reader: Reader<'_>, file: &mut (impl Read + Seek)) -> io::Result<Option<String>> {
    let mut limit = if reader.kind.framing == Framing::Lines { HEAD } else { u64::MAX };
    loop {
        let (mut start, mut header) = (decoded(reader, file)?.take(limit), None);
        reader.read(&mut start, 0, &mut |mut parsed| drop(reader.own_group(&mut parsed, &mut header)))?;
        if header.is_some() || start.limit() > 0 {
            return Ok(header);
        }
        limit = limit.saturating_mul(64);
    }
}

/// The session that started a file's subagent, as its names or its first line say.
fn parent(reader: Reader<'_>, group: &str, file: &mut (impl Read + Seek)) -> io::Result<Option<String>> {
    let mut parent = reader.client.parent_group(reader.path, group).map(str::to_owned);
    if parent.is_none() && reader.kind.framing == Framing::Lines {
        let mut line = Vec::new();
        // A compressed file that is damaged from its start names no parent, and is still archived.
        let _ =
            io::BufReader::new(decoded(reader, file)?.take(MAX_RECORD as u64)).read_until(b'\n', &mut line);
        reader.read(&line[..], 0, &mut |parsed| {
            parent = parsed.record.sessions().find_map(|session| session.parent.clone());
        })?;
    }
    Ok(parent)
}

/// Widens the holes of an array's elements by a comma each, so that what is left is still JSON.
fn with_commas(mut document: Vec<u8>, elements: Vec<Range<u64>>) -> Vec<Range<u64>> {
    let mut holes = Vec::new();
    for element in elements {
        let (start, end) = (element.start as usize, element.end as usize);
        let before = document[..start].iter().rposition(|byte| !byte.is_ascii_whitespace());
        let after = document[end..].iter().position(|byte| !byte.is_ascii_whitespace()).map(|at| end + at);
        let hole = match (before.map(|at| (at, document[at])), after.map(|at| (at, document[at]))) {
            // The key of an object, such as a project's path in a registry, is no session's text.
            (_, Some((_, b':'))) => continue,
            (_, Some((comma, b','))) => start..comma + 1,
            (Some((comma, b',')), _) => comma..end,
            _ => start..end,
        };
        document[hole.clone()].fill(b' ');
        holes.push(hole.start as u64..hole.end as u64);
    }
    holes.sort_unstable_by_key(|hole| hole.start);
    holes
}

/// Reads bytes with spaces in the place of holes.
pub struct Blanked<'a, R> {
    bytes: R,
    holes: &'a [Range<u64>],
    position: u64,
}

impl<'a, R> Blanked<'a, R> {
    /// `bytes` start at offset 0, and `holes` are sorted by their start.
    pub fn new(bytes: R, holes: &'a [Range<u64>]) -> Self {
        Self { bytes, holes, position: 0 }
    }
}

impl<R: Read> Read for Blanked<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(into)?;
        let (start, end) = (self.position, self.position + length as u64);
        for hole in self.holes.iter().take_while(|hole| hole.start < end).filter(|hole| hole.end > start) {
            into[(hole.start.max(start) - start) as usize..(hole.end.min(end) - start) as usize].fill(b' ');
        }
        self.holes = &self.holes[self.holes.iter().take_while(|hole| hole.end <= end).count()..];
        self.position = end;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_stays_json_whichever_elements_go() {
        let document = "[10, 11,\n12, 13]";
        let elements = [1..3, 5..7, 9..11, 13..15];
        for chosen in 0..16 {
            let goes = |at: &usize| chosen >> at & 1 == 1;
            let holes =
                with_commas(document.into(), (0..4).filter(goes).map(|at| elements[at].clone()).collect());
            let left: Vec<usize> =
                serde_json::from_reader(Blanked::new(document.as_bytes(), &holes)).unwrap();
            assert_eq!(left, (0..4).filter(|at| !goes(at)).map(|at| 10 + at).collect::<Vec<_>>());
        }
    }
}
