//! How entries are laid out in tantivy. A change here, or in the tokens, needs a rebuilt index.
//!
//! Each entry is a document. What was said is indexed entry by entry, with frequencies. The rest is most
//! of the text and repeats itself, so it is indexed in *bundles*: neighbouring entries of one conversation,
//! of which the first carries the tokens of all. A bundle is never parted, since tantivy puts a batch in
//! one segment, merges keep the order, and only whole conversations are removed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_model::event::Role;
use tantivy::index::{SegmentComponent, SegmentMeta};
use tantivy::schema::{FAST, Field, NumericOptions, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{Index, IndexSettings, TantivyDocument};

use super::{Entry, Part, postings};
use crate::index_files::IndexFiles;

/// tantivy replaces this file whenever the index changes.
pub(crate) const SEGMENT_LIST: &str = "meta.json";
/// Larger blocks compress better, and each candidate costs the reading of one.
const BLOCK_BYTES: usize = 128 << 10;

// Fields are numbered in the order in which `schema` adds them.
pub(crate) const TOOL: Field = Field::from_field_id(0);
pub(crate) const CONVERSATION: Field = Field::from_field_id(1);
pub(crate) const MESSAGE: Field = Field::from_field_id(2);
pub(crate) const DIGEST: Field = Field::from_field_id(3);
pub(crate) const TRAITS: Field = Field::from_field_id(4);
pub(crate) const TIME: Field = Field::from_field_id(5);
pub(crate) const TEXT: Field = Field::from_field_id(6);
/// The conversation again, to be read rather than looked up. Only the first entry of a bundle has it.
pub(crate) const OWNER: Field = Field::from_field_id(7);
pub(crate) const SHAPE: Field = Field::from_field_id(8);
pub(crate) const OPENING: Field = Field::from_field_id(9);
pub(crate) const ORIGINAL: Field = Field::from_field_id(10);
pub(crate) const CUE: Field = Field::from_field_id(11);
/// Traces and their paths are columns. A file may have thousands, each in another block of the stored text.
pub(crate) const TRACE: Field = Field::from_field_id(12);
pub(crate) const PATH: Field = Field::from_field_id(13);

fn schema() -> Schema {
    let whole = TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false);
    let mut schema = Schema::builder();
    schema.add_text_field("tool", TextOptions::default().set_indexing_options(whole) | STORED);
    schema.add_u64_field("conversation", NumericOptions::default().set_indexed());
    schema.add_u64_field("message", FAST);
    schema.add_u64_field("digest", FAST);
    schema.add_u64_field("traits", FAST);
    schema.add_i64_field("time", FAST);
    schema.add_text_field("text", STORED);
    schema.add_u64_field("owner", FAST);
    schema.add_bytes_field("shape", STORED);
    schema.add_text_field("opening", STORED);
    schema.add_u64_field("original", FAST);
    schema.add_u64_field("cue", NumericOptions::default().set_indexed());
    schema.add_u64_field("trace", FAST);
    schema.add_bytes_field("path", FAST);
    schema.build()
}

pub(crate) fn text_of(document: &TantivyDocument) -> &str {
    document.get_first(TEXT).and_then(|it| it.as_str()).unwrap_or_default()
}

pub(crate) fn shape_of(document: &TantivyDocument) -> &[u8] {
    document.get_first(SHAPE).and_then(|it| it.as_bytes()).unwrap_or_default()
}

/// Opens the index without a lock and without writing.
pub(crate) fn open(folder: &Path) -> tantivy::Result<Index> {
    Index::open(IndexFiles::open(folder)?)
}

pub(crate) fn open_or_create(folder: &Path, tokens: postings::Plugin) -> tantivy::Result<Index> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let settings = IndexSettings {
        docstore_compression: Compressor::Zstd(ZstdCompressor { compression_level: Some(1) }),
        docstore_blocksize: BLOCK_BYTES,
        ..IndexSettings::default()
    };
    let builder = Index::builder().schema(schema()).settings(settings);
    builder.register_plugin(Arc::new(tokens)).open_or_create(IndexFiles::unmapped(folder)?)
}

/// The files that make up a segment.
pub(crate) fn files(segment: &SegmentMeta) -> impl Iterator<Item = PathBuf> {
    use SegmentComponent::{Delete, FastFields, FieldNorms, Positions, Postings, Store, Terms};
    [Terms, Postings, Positions, FastFields, FieldNorms, Store, postings::component()]
        .into_iter()
        .chain(segment.has_deletes().then_some(Delete))
        .map(|component| segment.relative_path(component))
}

/// An entry's role and flags, in one small number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits(pub(crate) u64);

impl Traits {
    const ROLES: [Role; 4] = [Role::User, Role::Assistant, Role::Tool, Role::Context];
    const SAID: u64 = 4;
    const SHARED: u64 = 8;
    const COPIED: u64 = 16;
    const ABANDONED: u64 = 32;
    const FOLLOWS: u64 = 64;
    const TITLE: u64 = 128;
    const NAME: u64 = 256;
    const NOTE: u64 = Self::TITLE | Self::NAME;

    pub(crate) fn of(entry: &Entry) -> Self {
        let role = Self::ROLES.iter().position(|role| *role == entry.role).unwrap_or_default() as u64;
        let flags = [
            (entry.said, Self::SAID),
            (entry.shared, Self::SHARED),
            (entry.copied, Self::COPIED),
            (entry.abandoned, Self::ABANDONED),
            (entry.part == Part::Title, Self::TITLE),
            (entry.part == Part::Name, Self::NAME),
            (entry.part == Part::Note, Self::NOTE),
        ];
        Self(flags.iter().filter(|(set, _)| *set).fold(role, |bits, (_, flag)| bits | flag))
    }

    pub(crate) fn role(self) -> Role {
        Self::ROLES[self.0 as usize % Self::ROLES.len()]
    }

    pub(crate) fn following(self) -> Self {
        Self(self.0 | Self::FOLLOWS)
    }

    /// Belongs to the bundle of the entry before it.
    pub(crate) fn follows(self) -> bool {
        self.0 & Self::FOLLOWS != 0
    }

    pub(crate) fn said(self) -> bool {
        self.0 & Self::SAID != 0
    }

    pub(crate) fn part(self) -> Part {
        match self.0 & (Self::TITLE | Self::NAME) {
            0 => Part::Message,
            Self::TITLE => Part::Title,
            Self::NAME => Part::Name,
            _ => Part::Note,
        }
    }

    pub(crate) fn is_trace(self) -> bool {
        self.part() == Part::Name && !self.said()
    }

    pub(crate) fn shared(self) -> bool {
        self.0 & Self::SHARED != 0
    }

    pub(crate) fn copied(self) -> bool {
        self.0 & Self::COPIED != 0
    }

    pub(crate) fn abandoned(self) -> bool {
        self.0 & Self::ABANDONED != 0
    }
}
