//! Reads files held in memory into conversations, for the clients' tests.

use std::collections::BTreeMap;

use annals_model::content::Block;
use annals_model::event::{Key, Ledger, Millis, Record, Role, Usage};
use annals_model::thread::{File, Kind, Outline, Related, Thread};

use crate::Client;
use crate::read::{Heading, Reader};

/// What a set of files yields.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// In the order of their groups' names.
    pub conversations: Vec<Conversation>,
    /// With each response counted once.
    pub usage: Usage,
    /// Whether some response lacks input, and whether some lacks output.
    #[allow(dead_code, reason = "the tests of databases share this file")]
    pub lacks: [bool; 2],
    /// The model that each sum of several requests is billed to, which is empty if it has none.
    #[allow(dead_code, reason = "the tests of databases share this file")]
    pub models_of_sums: Vec<String>,
    pub ledgers: Vec<Ledger>,
    /// Paths with their reasons.
    pub rejected: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Conversation {
    pub native_id: String,
    pub kind: Kind,
    pub parent: Option<String>,
    #[allow(dead_code, reason = "the tests of databases share this file")]
    pub started_by: Option<Key>,
    pub project: Option<String>,
    pub title: Option<String>,
    #[allow(dead_code, reason = "the tests of databases share this file")]
    pub automated: bool,
    pub outline: Outline,
    /// Those of its turns that have one, and then those of its responses.
    #[allow(dead_code, reason = "the tests of databases share this file")]
    pub times: [Vec<Millis>; 2],
    /// The active branch, each message with the blocks of all its pieces.
    pub messages: Vec<(Role, Vec<Block>)>,
    pub abandoned: Vec<(Role, Vec<Block>)>,
}

impl Conversation {
    /// The text of each active message with this role.
    pub(crate) fn texts(&self, role: Role) -> Vec<String> {
        let text = |blocks: &[Block]| {
            let mut text = String::new();
            blocks.iter().for_each(|block| block.write_text(&mut text));
            text.trim_end().to_owned()
        };
        self.messages.iter().filter(|(own, _)| *own == role).map(|(_, blocks)| text(blocks)).collect()
    }
}

/// Parses and assembles `files`, given as paths with their decoded bytes.
pub(crate) fn read(client: &dyn Client, files: &[(&str, impl AsRef<[u8]>)]) -> Outcome {
    let mut contents = BTreeMap::new();
    let mut records: BTreeMap<String, BTreeMap<(&str, u32), Vec<Record>>> = BTreeMap::new();
    for (handle, (path, bytes)) in (0..).zip(files) {
        let kind = client.classify(path).unwrap_or_else(|skip| panic!("{path} is skipped: {}", skip.0));
        let reader = Reader { client, path, kind: &kind };
        let (mut heading, mut found) = (Heading::default(), Vec::new());
        reader
            .read(bytes.as_ref(), 0, &mut |mut it| found.push((reader.own_group(&mut it, &mut heading), it)))
            .unwrap();
        for (group, parsed) in found {
            contents.insert((handle, parsed.record.offset, parsed.record.length), parsed.contents);
            let group = group.unwrap_or_else(|| reader.file_group(heading.header.as_deref()));
            for group in parsed.also_in.into_iter().chain([group]) {
                records
                    .entry(group)
                    .or_default()
                    .entry((path, handle))
                    .or_default()
                    .push(parsed.record.clone());
            }
        }
    }
    let groups: Related<'_> = records
        .iter()
        .map(|(group, files)| {
            (
                &**group,
                files.iter().map(|(&(path, handle), records)| File { path, records, handle }).collect(),
            )
        })
        .collect();

    let mut outcome = Outcome::default();
    let mut responses: BTreeMap<Key, Usage> = BTreeMap::new();
    for (group, own) in &groups {
        let mut related = Related::new();
        let mut wanted = client.related(group, own);
        while let Some(name) = wanted.pop() {
            if let Some((name, files)) = groups.get_key_value(&*name)
                && related.insert(name, files.clone()).is_none()
            {
                wanted.extend(client.related(name, files));
            }
        }
        let assembly = client.conversations(group, own, &related);
        for counted in assembly.threads.iter().flat_map(|thread| &thread.responses) {
            let usage = responses.entry(counted.key).or_insert(counted.response.usage);
            usage.output = usage.output.max(counted.response.usage.output);
            if counted.response.kind.is_sum() {
                outcome.models_of_sums.push(counted.response.billed_model().unwrap_or_default());
            }
            let particulars = counted.response.particulars();
            outcome.lacks[0] |= particulars.without_input > 0;
            outcome.lacks[1] |= particulars.without_output > 0;
        }
        outcome.conversations.extend(assembly.threads.iter().map(|thread| conversation(thread, &contents)));
        outcome.ledgers.extend(assembly.ledger);
        outcome.rejected.extend(
            assembly.rejections.into_iter().map(|it| (files[it.file as usize].0.to_owned(), it.reason)),
        );
    }
    responses.into_values().for_each(|usage| outcome.usage += usage);
    outcome
}

fn conversation(thread: &Thread<'_>, contents: &BTreeMap<(u32, u64, u32), Vec<Vec<Block>>>) -> Conversation {
    let messages = |abandoned| {
        let turns = thread.turns.iter().filter(|turn| turn.abandoned == abandoned);
        turns
            .map(|turn| {
                let blocks = turn.pieces.iter().flat_map(|piece| {
                    contents[&(piece.file, piece.record.offset, piece.record.length)]
                        [piece.message.slot as usize]
                        .clone()
                });
                (turn.role, blocks.collect())
            })
            .collect()
    };
    Conversation {
        native_id: thread.native_id.clone(),
        kind: thread.kind,
        parent: thread.parent.clone(),
        started_by: thread.started_by,
        project: thread.project.clone(),
        title: thread.title.clone(),
        automated: thread.is_automated(),
        outline: Outline::of(thread),
        times: [
            thread.turns.iter().filter_map(|it| it.time).collect(),
            thread.responses.iter().filter_map(|it| it.time).collect(),
        ],
        messages: messages(false),
        abandoned: messages(true),
    }
}

/// A file with a line for each value.
#[allow(dead_code, reason = "the tests of databases share this file")]
pub(crate) fn jsonl(values: impl IntoIterator<Item = serde_json::Value>) -> String {
    values.into_iter().map(|value| value.to_string() + "\n").collect()
}
