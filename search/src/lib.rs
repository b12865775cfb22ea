//! The search index: every message's text, and the tokens that lead to it.
//!
//! For [`search`], tokens only propose candidates. Whether an entry matches is always decided on its stored
//! text, so the index needs no positions, and its answers are those of a plain scan. A [`Finder`] ranks whole
//! conversations by the same tokens.

mod copies;
mod document;
mod exact;
mod find;
mod findings;
mod index_files;
mod lookup;
mod mask;
mod pairs;
mod pattern;
mod postings;
mod prints;
mod query;
mod rank;
mod scan;
mod schema;
mod scope;
mod segment;
mod snippet;
#[cfg(test)]
mod tests;
mod token;
mod tokenizer;
mod trace;
mod traces;
mod words;
mod writer;

use std::path::Path;

use annals_model::event::{Millis, Role};
use serde::Serialize;
use tantivy::TantivyError;
use tantivy::error::DataCorruption;

pub use tantivy::Result as IndexResult;

pub use self::exact::{Match, search};
pub use self::find::{Correction, Finder, Fit, Meaning, Reader, Reading};
pub use self::findings::Secrets;
pub use self::mask::{Hide, Mask, Rules};
pub use self::postings::tokens_in;
pub use self::prints::{Line, Lines, Print, Shape, words};
pub use self::query::Query;
pub use self::scan::{Stored, scan};
pub use self::scope::Scope;
pub use self::snippet::Snippet;
pub use self::trace::{Cue, Trace};
pub use self::traces::{Traced, Traces};
pub use self::writer::Writer;

/// One piece of a message. All terms of a query must be found within one entry.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub conversation: u64,
    /// Several entries may share a message, which is then one hit.
    pub message: u64,
    /// Equal for copies of the same content.
    pub digest: u64,
    /// The hit is dropped when a better one has the same digest.
    pub shared: bool,
    /// Known to be a copy, so that the original comes first.
    pub copied: bool,
    /// The conversation of another client that it retells, and for which it only stands in.
    pub original: Option<u64>,
    pub role: Role,
    /// A prompt, a reply or reasoning, as against tool text and context.
    pub said: bool,
    pub part: Part,
    /// For a title, the start of the first prompt, by which it is [masked](annals_model::Title).
    pub opening: String,
    /// How many bytes at the start of the text lead to no token, such as the folders above a project.
    pub unindexed: usize,
    pub tools: Vec<String>,
    pub time: Option<Millis>,
    pub abandoned: bool,
    pub text: String,
    /// Gives the text its [structure](annals_model::Flat) back, for masking.
    pub shape: Vec<u8>,
    /// What a call did to the file that the text names. Only [`Traces`] sees such an entry.
    pub trace: Option<Box<Trace>>,
}

/// What of its conversation an entry holds. Whatever it is, it stands at a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    #[default]
    Message,
    Title,
    /// The name of its project, its branch or a file that it edits. Only a [`Finder`] sees these.
    Name,
    /// What the person wrote about the conversation.
    Note,
}

/// The mark of the last commit, or `None` where nothing was ever committed.
pub fn mark(folder: &Path) -> tantivy::Result<Option<String>> {
    if !folder.join(schema::SEGMENT_LIST).try_exists()? {
        return Ok(None);
    }
    Ok(schema::open(folder)?.load_metas()?.payload)
}

/// Checks the checksum of every file of the index. The error names the first that is damaged or missing.
pub fn verify(folder: &Path) -> tantivy::Result<()> {
    let index = schema::open(folder)?;
    for segment in index.searchable_segments()? {
        for file in schema::files(segment.meta()) {
            if !index.directory().validate_checksum(&file)? {
                let damage = DataCorruption::new(folder.join(file), "wrong checksum".to_owned());
                return Err(TantivyError::DataCorruption(damage));
            }
        }
    }
    Ok(())
}
