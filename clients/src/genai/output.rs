//! Tool outputs that were too long for the model, and so were saved whole in a file of their own.
//!
//! A result and its file agree on a name: the file's own, or the SHA-256 of its text where the client reuses
//! file names.

use annals_model::content::{Block, ToolResult};
use annals_model::event::{Key, Link, Role};
use annals_model::thread::{File, Piece};
use rustc_hash::FxHashMap;

use crate::read::Parsed;

const CUT_AT_THE_END: &str = "... [Tool output truncated to conserve memory. For full output see: ";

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
    format!("output:{name}")
}

/// The names of the outputs to which `files` point.
pub(crate) fn wanted<'a>(files: &[File<'a>]) -> impl Iterator<Item = &'a str> {
    let links = files.iter().flat_map(|file| file.records).flat_map(|record| record.links());
    links.filter_map(|link| if let Link::SideFile(name) = link { Some(&**name) } else { None })
}

/// The name of the output that a cut result points to. In a session's own folder it is `<folder>/<file>`.
pub(super) fn named_in(result: &str) -> Option<String> {
    let mut lines = result.strip_prefix("<untrusted_context>\n").unwrap_or(result).lines();
    let path = match lines.next()? {
        "<persisted-output>" => return lines.nth(1)?.strip_prefix("Full output sha256: ").map(str::to_owned),
        "Tool output was too large and has been truncated." => {
            lines.next()?.strip_prefix("The full output has been saved to: ")?
        }
        first if first.starts_with("Output too large. ") => first.split_once("For full output see: ")?.1,
        _ => lines.next_back()?.strip_prefix(CUT_AT_THE_END)?.strip_suffix(']')?,
    };
    let mut names = path.rsplit(['/', '\\']);
    let file = names.next()?;
    Some(match names.next() {
        Some(folder) if folder.starts_with("session-") => format!("{folder}/{file}"),
        _ => file.to_owned(),
    })
}
