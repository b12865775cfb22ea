//! Divides the conversations into files, and names each after what it will hold, without reading a message.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;

use annals_model::event::Millis;
use annals_model::{Conversation, ConversationId};
use annals_query::{Account, Charge, Queries, Result};
use object_store::path::Path;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::Export;
use super::messages::{self, MessageLine, ToolCallLine};
use super::summaries::{conversation_lines, response_lines};
use super::table::Line;

/// A month's messages are divided until a part has no more than this, or only one conversation.
const PART_MESSAGES: u64 = 10_000;
/// What loading a conversation costs, counted in messages.
const CONVERSATION_WEIGHT: u64 = 10;

/// Files that are written together.
pub(super) struct Part<'a> {
    pub paths: Vec<Path>,
    /// About how long writing takes, counted in messages.
    pub weight: u64,
    content: Content<'a>,
}

enum Content<'a> {
    Conversations(Vec<&'a Account>),
    Responses(Vec<(ConversationId, &'a Charge)>),
    /// Also yields the tool calls, so that the text is read once.
    Messages(Vec<ConversationId>),
}

/// A source and a month.
type Partition<'a> = (&'a str, (i16, i8));

/// The conversations, oldest first.
pub(super) fn entries(archive: &Queries, ids: &[ConversationId]) -> Result<Vec<Account>> {
    let mut entries = archive.accounts(ids)?;
    entries.sort_by_key(place);
    Ok(entries)
}

/// Every file of the export, the slowest to write first.
pub(super) fn parts<'a>(export: &Export<'_>, entries: &'a [Account]) -> Result<Vec<Part<'a>>> {
    let namer = &Namer { export, knowledge: export.maskers.current()?.knowledge() };
    let mut conversations = BTreeMap::<_, Vec<_>>::new();
    let mut responses = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        let Conversation { source, started_at, id, .. } = &entry.conversation;
        conversations.entry((&**source, month(*started_at))).or_default().push(entry);
        for charge in &entry.charges {
            responses.entry((&**source, month(charge.time))).or_default().push((*id, charge));
        }
    }
    let responses = responses.into_par_iter().map(|(partition, charges)| {
        let paths = vec![namer.path_of_lines(partition, response_lines(export, &charges))];
        Part { paths, weight: 1, content: Content::Responses(charges) }
    });
    let mut parts: Vec<_> = responses.collect();
    for (partition, entries) in conversations {
        divide(&entries, &mut |entries| parts.push(namer.messages_part(partition, entries)));
        let paths = vec![namer.path_of_lines(partition, conversation_lines(export, &entries))];
        parts.push(Part { paths, weight: 1, content: Content::Conversations(entries) });
    }
    parts.sort_by_key(|part| Reverse(part.weight));
    Ok(parts)
}

impl Part<'_> {
    pub(super) fn write(&self, export: &Export<'_>) -> Result<()> {
        let path = &self.paths[0];
        match &self.content {
            Content::Conversations(entries) => export.write_table(path, conversation_lines(export, entries)),
            Content::Responses(charges) => export.write_table(path, response_lines(export, charges)),
            Content::Messages(ids) => messages::write(export, ids, path, &self.paths[1]),
        }
    }
}

/// Orders conversations by their start, then by id.
fn place(Account { conversation, .. }: &Account) -> u128 {
    u128::from(conversation.started_at.0.abs_diff(i64::MIN)) << 64 | u128::from(conversation.id.0)
}

/// Halves the span of time, not the list, so that a change moves no boundary but those of its own part.
fn divide(entries: &[&Account], each: &mut impl FnMut(&[&Account])) {
    match entries {
        [first, .., last] if weight(entries) > PART_MESSAGES => {
            let bit = 1 << (place(first) ^ place(last)).ilog2();
            let (early, late) = entries.split_at(entries.partition_point(|it| place(it) & bit == 0));
            divide(early, each);
            divide(late, each);
        }
        _ => each(entries),
    }
}

fn weight(entries: &[&Account]) -> u64 {
    entries.iter().map(|it| CONVERSATION_WEIGHT + u64::from(it.conversation.message_count)).sum()
}

struct Namer<'a> {
    export: &'a Export<'a>,
    /// A secret that turns up in another conversation changes how a conversation is masked.
    knowledge: u64,
}

impl Namer<'_> {
    fn messages_part(&self, partition: Partition<'_>, entries: &[&Account]) -> Part<'static> {
        let parser = self.export.archive.client(partition.0).map(|client| client.parser_version()).ok();
        let mut digest = Xxh3::new();
        (parser, self.export.options.branches, self.export.options.tools).hash(&mut digest);
        self.knowledge.hash(&mut digest);
        for Account { conversation: it, content, .. } in entries {
            (it.id, content, &it.recorded_models, &it.response_models).hash(&mut digest);
        }
        Part {
            paths: vec![
                path::<MessageLine>(self.export, partition, digest.clone()),
                path::<ToolCallLine>(self.export, partition, digest),
            ],
            weight: weight(entries),
            content: Content::Messages(entries.iter().map(|it| it.conversation.id).collect()),
        }
    }

    fn path_of_lines<L: Line>(&self, partition: Partition<'_>, lines: impl Iterator<Item = L>) -> Path {
        let mut digest = Xxh3::new();
        self.knowledge.hash(&mut digest);
        lines.for_each(|line| line.cells().hash(&mut digest));
        path::<L>(self.export, partition, digest)
    }
}

/// No text from a transcript gets into a path: a source is one of the clients' fixed ids.
fn path<L: Line>(export: &Export<'_>, (source, (year, month)): Partition<'_>, mut digest: Xxh3) -> Path {
    // Another release may mask other secrets.
    (env!("CARGO_PKG_VERSION"), L::COLUMNS, export.options.masker.masking()).hash(&mut digest);
    let name = format!("{}-{:032x}.parquet", export.key, digest.digest128());
    Path::from(format!("{}/source={source}/month={year:04}-{month:02}/{name}", L::TABLE))
}

/// In UTC, on which everybody who shares a prefix agrees.
fn month(time: Millis) -> (i16, i8) {
    let time = jiff::tz::Offset::UTC.to_datetime(time.timestamp());
    (time.year(), time.month())
}
