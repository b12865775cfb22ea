//! Tool outputs that were too long for the model, and so were saved whole in a file of their own.
//!
//! A result and its file agree on a name: the file's own, or the SHA-256 of its text where the client reuses
//! file names.

use annals_model::content::{Block, ToolResult};
use annals_model::event::{Key, Link, Role};
use annals_model::thread::{File, Piece};
use rustc_hash::FxHashMap;

use super::parsed::Parsed;

const PREFIX: &str = "output:";
/// Starts a name that two different outputs can have.
pub(crate) const INEXACT: char = '~';

/// Saved outputs, by name.
#[derive(Default)]
pub(crate) struct Outputs<'a>(FxHashMap<Key, Piece<'a>>);

impl<'a> Outputs<'a> {
    /// The outputs in `files`, which hold nothing else.
    pub(crate) fn of<'f>(files: impl Iterator<Item = &'f File<'a>>) -> Self
    where
        'a: 'f,
    {
        let output = |file: &File<'a>| {
            let record = file.records.first()?;
            Some((record.id?, Piece::new(file, record, record.messages().next()?)))
        };
        Self(files.filter_map(output).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<Piece<'a>> {
        self.0.get(&Key::of(name)).copied()
    }
}

pub(crate) fn parse(name: &str, text: &str, out: &mut Parsed) {
    out.record.id = Some(Key::of(name));
    let result = ToolResult { text: text.to_owned(), ..ToolResult::default() };
    out.message(Role::Tool, vec![Block::ToolResult(result)]);
}

/// The group of an output whose path does not tell its session.
pub(crate) fn group(name: &str) -> String {
    format!("{PREFIX}{name}")
}

/// Whether a group holds only what belongs to the sessions that name it.
pub fn is_side_group(group: &str) -> bool {
    group.starts_with(PREFIX)
}

/// Whether the sessions that name a side group may mean different texts by it.
pub fn is_inexact_group(group: &str) -> bool {
    group.strip_prefix(PREFIX).is_some_and(|name| name.starts_with(INEXACT))
}

/// The groups of the outputs to which `files` point, where their names have a `/` and those of other links none.
pub(crate) fn groups_wanted(files: &[File<'_>]) -> impl Iterator<Item = String> {
    wanted(files).filter(|name| name.contains('/')).map(group)
}

/// The names of the outputs to which `files` point.
pub(crate) fn wanted<'a>(files: &[File<'a>]) -> impl Iterator<Item = &'a str> {
    let links = files.iter().flat_map(|file| file.records).flat_map(|record| record.links());
    links.filter_map(|link| if let Link::SideFile(name) = link { Some(&**name) } else { None })
}
