//! A client's table of files: which are history and how to read them, and why the others stay out.

use std::borrow::Cow;
use std::ops::Range;

use super::notes;
use super::parsed::{Damage, Parsed};
use super::pattern::{self, Place};
use super::tables::Selection;

pub(crate) type Parser = fn(Place<'_>, &str, &mut Parsed) -> Result<(), Damage>;
pub(crate) type Splitter = fn(&str) -> Result<Vec<Range<usize>>, Damage>;
type Scrub = fn(&[u8]) -> Cow<'_, [u8]>;

const MENTIONS: &str = "mentions:";

/// A row of the table. Its patterns are described in [`pattern`]; a part called `{parent}` names the group
/// of the session that started the file's subagent. One called `{output}` is all that results say of a saved output's name.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    patterns: &'static [&'static str],
    only_if: fn(Place<'_>) -> bool,
    skip: Option<Skip>,
    encoding: Encoding,
    scrub: Option<Scrub>,
    framing: Framing,
    group: Group,
    name: Option<&'static str>,
    refine: fn(&str, FileKind) -> FileKind,
    has_local_times: bool,
    needs_neighbours: bool,
    pub(super) names_no_session: bool,
    pub(super) is_note: bool,
    pub(super) split: Splitter,
    pub(super) parse: Parser,
}

/// How a rule arrives at a file's [`Grouping`].
#[derive(Clone, Copy)]
pub(crate) enum Group {
    /// A template, which is filled from the path, such as `{session}/agent-{agent}`.
    Named(&'static str),
    Header,
    PerRecord,
}

impl Group {
    pub(crate) const SESSION: Self = Self::Named("{session}");
}

impl Rule {
    pub(crate) const fn lines(patterns: &'static [&'static str], group: Group, parse: Parser) -> Self {
        Self { framing: Framing::Lines, parse, ..Self::opaque(patterns, group) }
    }

    pub(crate) const fn document(patterns: &'static [&'static str], group: Group, parse: Parser) -> Self {
        Self { framing: Framing::Document, parse, ..Self::opaque(patterns, group) }
    }

    pub(crate) const fn text(patterns: &'static [&'static str], group: Group, parse: Parser) -> Self {
        Self { framing: Framing::Text, parse, ..Self::opaque(patterns, group) }
    }

    pub(crate) const fn binary(patterns: &'static [&'static str], group: Group, parse: Parser) -> Self {
        Self { framing: Framing::Binary, parse, ..Self::opaque(patterns, group) }
    }

    /// Plans, task lists, workflows and memory files. `{parent}` in a pattern names the session that they belong to.
    pub(crate) const fn notes(patterns: &'static [&'static str]) -> Self {
        Self { is_note: true, ..Self::text(patterns, Group::Header, notes::parse) }
    }

    pub(crate) const fn opaque(patterns: &'static [&'static str], group: Group) -> Self {
        Self {
            patterns,
            only_if: |_| true,
            skip: None,
            encoding: Encoding::Plain,
            scrub: None,
            framing: Framing::Opaque,
            group,
            name: None,
            refine: |_, kind| kind,
            has_local_times: false,
            needs_neighbours: false,
            names_no_session: false,
            is_note: false,
            split: whole,
            parse: |_, _, _| Ok(()),
        }
    }

    /// Leaves out these files, or these folders with all that is in them.
    pub(crate) const fn skip(why: Skip, patterns: &'static [&'static str]) -> Self {
        Self { skip: Some(why), ..Self::opaque(patterns, Group::Header) }
    }

    pub(crate) const fn encoded(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Takes the credentials out of the file, which may be torn. Only what is left is archived.
    pub(crate) const fn scrubbed(self, scrub: Scrub) -> Self {
        Self { scrub: Some(scrub), ..self }
    }

    /// Cuts a document or a text into several records.
    pub(crate) const fn split_by(self, split: Splitter) -> Self {
        Self { split, ..self }
    }

    /// Gives a template for [`FileKind::name`], in place of the last part of the path.
    pub(crate) const fn named(self, template: &'static str) -> Self {
        Self { name: Some(template), ..self }
    }

    /// Takes from a path what no template can.
    pub(crate) const fn refined_by(self, refine: fn(&str, FileKind) -> FileKind) -> Self {
        Self { refine, ..self }
    }

    /// Narrows the history files beyond what a pattern can say.
    pub(crate) const fn only_if(self, only_if: fn(Place<'_>) -> bool) -> Self {
        Self { only_if, ..self }
    }

    /// Marks side files of which only another file's records can tell the session.
    pub(crate) const fn naming_no_session(self) -> Self {
        Self { names_no_session: true, ..self }
    }

    /// See [`FileKind::has_local_times`].
    pub(crate) const fn in_local_time(self) -> Self {
        Self { has_local_times: true, ..self }
    }

    /// See [`FileKind::needs_neighbours`].
    pub(crate) const fn only_beside_history(self) -> Self {
        Self { needs_neighbours: true, ..self }
    }

    fn place<'p>(&self, path: &'p str) -> Option<Place<'p>> {
        self.skip.is_none().then(|| Place::of(self.patterns, path))?.filter(|place| (self.only_if)(*place))
    }

    fn reason(&self, path: &str) -> Option<Skip> {
        self.skip.filter(|_| self.patterns.iter().any(|pattern| pattern::covers(pattern, path)))
    }

    fn kind(&self, place: Place<'_>) -> FileKind {
        let grouping = match self.group {
            Group::Named(template) => Grouping::Path(place.fill(template)),
            Group::Header => Grouping::Header,
            Group::PerRecord => Grouping::PerRecord,
        };
        let kind = FileKind::new(place.path, self.framing, grouping);
        let name = self.name.map_or(kind.name, |it| place.fill(it));
        let Self { encoding, scrub, has_local_times, needs_neighbours, .. } = *self;
        let kind = FileKind { encoding, scrub, name, has_local_times, needs_neighbours, ..kind };
        (self.refine)(place.path, if self.is_note { notes::identify(place, kind) } else { kind })
    }
}

pub(super) fn classify(rules: &[Rule], path: &str) -> Result<FileKind, Skip> {
    let verdict = |rule: &Rule| rule.reason(path).map(Err).or_else(|| Some(Ok(rule.kind(rule.place(path)?))));
    rules.iter().find_map(verdict).unwrap_or_else(|| {
        let database =
            ["-wal", "-shm", "-journal"].iter().find_map(|end| reading(rules, path.strip_suffix(end)?));
        Err(database.map_or(Skip::UNKNOWN, |_| Skip::PART_OF_DATABASE))
    })
}

pub(super) fn enter(rules: &[Rule], folder: &str) -> Result<(), Skip> {
    let start = format!("{folder}/");
    let verdict = |rule: &Rule| match rule.skip {
        _ if folder.is_empty() => Some(Ok(())),
        Some(_) => rule.reason(folder).map(Err),
        None => rule.patterns.iter().any(|pattern| pattern::goes_on_from(pattern, &start)).then_some(Ok(())),
    };
    rules.iter().find_map(verdict).unwrap_or(Err(Skip::UNKNOWN))
}

/// The rule by which a file that was found to be history is read.
pub(super) fn reading<'r, 'p>(rules: &'r [Rule], path: &'p str) -> Option<(&'r Rule, Place<'p>)> {
    rules.iter().find_map(|rule| Some((rule, rule.place(path)?)))
}

pub(super) fn is_note(rules: &[Rule], path: &str) -> bool {
    rules.iter().any(|rule| rule.is_note && rule.place(path).is_some())
        && reading(rules, path).is_some_and(|(rule, _)| rule.is_note)
}

/// The group of the records in a file that name none.
pub(crate) fn own_group(path: &str) -> String {
    format!("file:{path}")
}

/// A group that only gets copies of others' records, by which a session finds those that name it.
pub(crate) fn mentions_group(name: impl std::fmt::Display) -> String {
    format!("{MENTIONS}{name}")
}

/// Whether a group is such a one. It is no session, and its files belong to nobody who reads it.
pub fn is_mentions_group(group: &str) -> bool {
    group.starts_with(MENTIONS)
}

pub(super) fn whole(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    Ok(std::iter::once(0..document.len()).collect())
}

/// Why a file or folder stays out of the archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skip(pub &'static str);

impl Skip {
    pub const SECRET: Self = Self("may hold credentials");
    pub const RUNTIME: Self = Self("runtime state of the client, not history");
    pub const PROJECT_FILES: Self = Self("copies of a project's files, not history");
    pub const PART_OF_DATABASE: Self = Self("part of a database, whose history rows are archived");
    pub const UNKNOWN: Self = Self("not a known kind of history file");
}

/// How to read a history file.
#[derive(Clone, Debug)]
pub struct FileKind {
    pub encoding: Encoding,
    /// Gives the bytes that stand for the file. A file of lines is given to it a few whole lines at a time.
    pub scrub: Option<Scrub>,
    pub framing: Framing,
    pub grouping: Grouping,
    /// Files of one group with the same name are copies or versions of each other, wherever they lie.
    pub name: String,
    /// Its times may name no zone, so its captures record the machine's.
    pub has_local_times: bool,
    /// It only describes its folder, and so is archived only where that holds other history.
    pub needs_neighbours: bool,
}

impl FileKind {
    /// A plain file that is known by the last part of its path.
    pub fn new(path: &str, framing: Framing, grouping: Grouping) -> Self {
        let name = path.rsplit_once('/').map_or(path, |(_, name)| name).to_owned();
        Self {
            encoding: Encoding::Plain,
            scrub: None,
            framing,
            grouping,
            name,
            has_local_times: false,
            needs_neighbours: false,
        }
    }
}

/// What lies between the file on disk and the bytes that spans count.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Plain,
    /// The file is archived as it is, and decompressed for reading.
    Zstd,
    /// An SQLite database, archived as a journal of these rows: see [`crate::rows`].
    Rows(&'static Selection),
}

/// How a file's bytes are cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// A JSON object on each line.
    Lines,
    /// One JSON document, which its rule may cut into records.
    Document,
    /// Free text, which its rule may cut into records. Bytes that are not UTF-8 are replaced.
    Text,
    /// One record of any bytes, such as an image, which its parser is given in base64.
    Binary,
    /// Archived and restored with its group, but never parsed.
    Opaque,
}

/// Which group a file's records belong to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The path says.
    Path(String),
    /// The first record that sets [`Parsed::group`] says, for the whole file.
    Header,
    /// Many sessions share the file, and each record sets its own [`Parsed::group`].
    PerRecord,
}
