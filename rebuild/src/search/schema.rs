//! How entries are laid out in tantivy. A change here, or in the tokens, needs a rebuilt index.

use std::path::{Path, PathBuf};

use annals_ingest::event::Role;
use tantivy::directory::MmapDirectory;
use tantivy::index::{SegmentComponent, SegmentMeta};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{Index, IndexSettings, TantivyDocument};

use super::Entry;
use super::tokenizer::CodeTokenizer;

/// Larger blocks compress better, and each candidate costs the reading of one.
const BLOCK_BYTES: usize = 128 << 10;

// Fields are numbered in the order in which `schema` adds them.
pub(super) const SAID: Field = Field::from_field_id(0);
pub(super) const OTHER: Field = Field::from_field_id(1);
pub(super) const TOOL: Field = Field::from_field_id(2);
pub(super) const CONVERSATION: Field = Field::from_field_id(3);
const MESSAGE: Field = Field::from_field_id(4);
const DIGEST: Field = Field::from_field_id(5);
const TRAITS: Field = Field::from_field_id(6);
const TIME: Field = Field::from_field_id(7);

fn schema() -> Schema {
    let text = |tokenizer, record| {
        let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(record);
        TextOptions::default().set_indexing_options(indexing).set_stored()
    };
    let mut schema = Schema::builder();
    schema.add_text_field("said", text("every", IndexRecordOption::WithFreqs));
    schema.add_text_field("other", text("distinct", IndexRecordOption::Basic));
    schema.add_text_field("tool", STRING | STORED);
    schema.add_u64_field("conversation", INDEXED | FAST);
    schema.add_u64_field("message", FAST);
    schema.add_u64_field("digest", FAST);
    schema.add_u64_field("traits", FAST);
    schema.add_i64_field("time", FAST);
    schema.build()
}

/// Opens the index without a lock and without writing.
pub(super) fn open(folder: &Path) -> tantivy::Result<Index> {
    Index::open_in_dir(folder)
}

pub(super) fn open_or_create(folder: &Path) -> tantivy::Result<Index> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let settings = IndexSettings {
        docstore_compression: Compressor::Zstd(ZstdCompressor { compression_level: Some(3) }),
        docstore_blocksize: BLOCK_BYTES,
        ..IndexSettings::default()
    };
    let index =
        Index::builder().schema(schema()).settings(settings).open_or_create(MmapDirectory::open(folder)?)?;
    index.tokenizers().register("every", CodeTokenizer::every());
    index.tokenizers().register("distinct", CodeTokenizer::distinct());
    Ok(index)
}

/// The files that make up a segment.
pub(super) fn files(segment: &SegmentMeta) -> impl Iterator<Item = PathBuf> {
    use SegmentComponent::{Delete, FastFields, FieldNorms, Positions, Postings, Store, Terms};
    [Terms, Postings, Positions, FastFields, FieldNorms, Store]
        .into_iter()
        .chain(segment.has_deletes().then_some(Delete))
        .map(|component| segment.relative_path(component))
}

pub(super) fn document(entry: &Entry) -> TantivyDocument {
    let mut document = TantivyDocument::with_capacity(entry.text.len() + 128);
    document.add_text(if entry.said { SAID } else { OTHER }, &entry.text);
    entry.tools.iter().for_each(|tool| document.add_text(TOOL, tool));
    document.add_u64(CONVERSATION, entry.conversation);
    document.add_u64(MESSAGE, entry.message);
    document.add_u64(DIGEST, entry.digest);
    document.add_u64(TRAITS, Traits::of(entry).0);
    if let Some(time) = entry.time {
        document.add_i64(TIME, time.0);
    }
    document
}

/// An entry's role and flags, in one small number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Traits(u64);

impl Traits {
    const ROLES: [Role; 4] = [Role::User, Role::Assistant, Role::Tool, Role::Context];
    const SAID: u64 = 4;
    const SHARED: u64 = 8;
    const COPIED: u64 = 16;
    const ABANDONED: u64 = 32;

    fn of(entry: &Entry) -> Self {
        let role = Self::ROLES.iter().position(|role| *role == entry.role).unwrap_or_default() as u64;
        let flags = [
            (entry.said, Self::SAID),
            (entry.shared, Self::SHARED),
            (entry.copied, Self::COPIED),
            (entry.abandoned, Self::ABANDONED),
        ];
        Self(flags.iter().filter(|(set, _)| *set).fold(role, |bits, (_, flag)| bits | flag))
    }
}
