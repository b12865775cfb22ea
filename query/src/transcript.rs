//! A conversation's messages. Their order comes from the log, and their content from the original bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use annals_model::event::{Key, Record};
use annals_model::thread::{Joining, Thread};
use annals_model::{Conversation, ConversationId, Message};
use annals_rebuild::archive::Snapshot;
use annals_rebuild::assemble::placement::{distinct_responses, message_ids, time_of};
use annals_rebuild::assemble::sources::{Loader, Source, Sources};
use annals_rebuild::assemble::texts::Spot;
use annals_rebuild::views::lookup;
use annals_rebuild::views::rows::{Child, ConversationRow, FileRow};
use annals_rebuild::{Archive, Error, Result};
use annals_store::{Frames, StoredFile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::join::join;
use crate::Queries;

/// [`Transcript::pages`] reads about this many original bytes at a time.
const PAGE_SIZE: u64 = 16 << 20;

/// A conversation with its messages in order, whose content is read on demand.
pub struct Transcript {
    pub conversation: Conversation,
    /// The machines on which its files were captured.
    pub machines: Vec<String>,
    /// Every message, as yet without its blocks.
    pub outline: Vec<Message>,
    /// The bytes of text in all of them.
    pub(crate) text_size: usize,
    pieces: Vec<Vec<Placed>>,
    sources: Arc<Sources>,
    archive: Archive,
    frames: Arc<Frames>,
}

struct Placed {
    source: u32,
    spot: Spot,
    slot: u32,
    joining: Joining,
}

/// Which of a conversation's messages a transcript holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Branches {
    /// The one that the client would resume.
    #[default]
    Active,
    All,
}

impl Queries {
    /// The conversation that `name` stands for.
    pub fn transcript(&self, name: &str, branches: Branches) -> Result<Transcript> {
        self.archive.read(|snapshot| {
            let row = lookup::find(&snapshot.views, name)?;
            let mut loaded = self.load_transcripts(snapshot, vec![row], branches)?;
            loaded.pop().ok_or_else(|| Error::NoConversation(name.to_owned()))
        })
    }

    /// The transcripts of those of `ids` that the archive holds, group by group.
    pub fn transcripts(&self, ids: &[ConversationId], branches: Branches) -> Result<Vec<Transcript>> {
        self.archive.read(|snapshot| {
            let rows = ids.iter().filter_map(|id| snapshot.views.get(id.key()).transpose());
            let rows = rows.collect::<Result<_>>()?;
            self.load_transcripts(snapshot, rows, branches)
        })
    }

    /// Loads and assembles each group once.
    fn load_transcripts(
        &self,
        snapshot: Snapshot,
        mut rows: Vec<ConversationRow>,
        branches: Branches,
    ) -> Result<Vec<Transcript>> {
        let frames = Arc::new(Frames::new(&self.archive.store));
        rows.sort_by_cached_key(ConversationRow::group);
        let log = snapshot.log(&self.archive.store)?;
        let loader = Loader::new(&snapshot.views, &log);
        let mut groups = Vec::new();
        for rows in rows.chunk_by(|a, b| a.group() == b.group()) {
            let sources =
                loader.load(self.archive.client(&rows[0].conversation.source)?, &rows[0].group())?;
            let children = rows.iter().map(|row| snapshot.views.all::<Child>(&row.conversation.id.key()));
            groups.push((Arc::new(sources), rows, children.collect::<Result<Vec<_>>>()?));
        }
        drop(loader);
        drop(snapshot);

        let mut transcripts = Vec::new();
        for (sources, rows, children) in groups {
            let id_of = |identity: &str| ConversationId::of(sources.client.id(), identity);
            let threads = sources.assemble().threads;
            for (row, children) in rows.iter().zip(children) {
                let thread = thread_of(&self.archive, &threads, &row.conversation)?;
                let mut started: FxHashMap<Key, Vec<ConversationId>> = FxHashMap::default();
                for child in children {
                    let spawn = thread.spawned.iter().find(|(_, identity)| id_of(identity) == child.id);
                    if let Some(call) = child.started_by.or(spawn.map(|(call, _)| *call)) {
                        started.entry(call).or_default().push(child.id);
                    }
                }
                let messages = lay_out(&sources, thread, &started);
                let is_wanted = |abandoned: bool| branches == Branches::All || !abandoned;
                let (outline, pieces) = messages.filter(|(it, _)| is_wanted(it.abandoned)).unzip();
                let turns = thread.turns.iter().filter(|it| is_wanted(it.abandoned));
                // An amendment mostly repeats its result.
                let said =
                    turns.flat_map(|it| &it.pieces).filter(|it| !matches!(it.joining, Joining::Amend(_)));
                transcripts.push(Transcript {
                    conversation: row.conversation.clone(),
                    machines: row.machines.clone(),
                    outline,
                    text_size: said.map(|it| it.message.size as usize).sum(),
                    pieces,
                    sources: sources.clone(),
                    archive: self.archive.clone(),
                    frames: frames.clone(),
                });
            }
        }
        Ok(transcripts)
    }
}

/// A conversation's thread, among those of its group.
pub(crate) fn thread_of<'a, 'b>(
    archive: &Archive,
    threads: &'a [Thread<'b>],
    conversation: &Conversation,
) -> Result<&'a Thread<'b>> {
    let thread =
        threads.iter().find(|it| ConversationId::of(&conversation.source, &it.identity) == conversation.id);
    thread.ok_or_else(|| Error::derived(&archive.store.derived_folder(), "a conversation is not in the log"))
}

fn lay_out(
    sources: &Sources,
    thread: &Thread<'_>,
    started: &FxHashMap<Key, Vec<ConversationId>>,
) -> impl Iterator<Item = (Message, Vec<Placed>)> {
    let mut responses: FxHashMap<_, _> =
        distinct_responses(thread).into_iter().map(|it| (it.key, it.response)).collect();
    thread.turns.iter().zip(message_ids(thread)).map(move |(turn, id)| {
        // A response's tokens go with its first message, so that messages never add up to more than it cost.
        let response = turn.response.and_then(|key| responses.remove(&key));
        let pieces = turn.pieces.iter().map(|it| Placed {
            source: it.file,
            spot: (it.record.offset, it.record.length),
            slot: it.message.slot,
            joining: it.joining,
        });
        let pieces: Vec<_> = pieces.collect();
        let mut raw: Vec<_> = pieces.iter().map(|it| sources.all[it.source as usize].span(it.spot)).collect();
        raw.dedup();
        let calls = turn.pieces.iter().flat_map(|piece| piece.message.calls());
        let recorded_model = turn.pieces.iter().find_map(|piece| piece.message.model.clone());
        let message = Message {
            id,
            role: turn.role,
            time: time_of(turn),
            abandoned: turn.abandoned,
            copied: turn.copied,
            recorded_model: recorded_model.or_else(|| response.as_ref()?.recorded_model.clone()),
            usage: response.as_ref().map(|response| response.usage),
            cache_write_hour: response.as_ref().map_or(0, |response| response.cache_write_hour),
            billed_model: response.as_ref().and_then(|response| response.billed_model()),
            response_model: response.and_then(|response| response.served_model.clone()),
            subagents: calls.filter_map(|call| started.get(&call.id)).flatten().copied().collect(),
            blocks: Vec::new(),
            raw,
        };
        (message, pieces)
    })
}

impl Transcript {
    /// The messages at these positions of the outline, with their blocks.
    pub fn read(&self, range: Range<usize>) -> Result<Vec<Message>> {
        self.read_at(&Vec::from_iter(range.start..range.end.min(self.outline.len())))
    }

    fn read_at(&self, positions: &[usize]) -> Result<Vec<Message>> {
        let pieces = || positions.iter().flat_map(|&at| &self.pieces[at]);
        let mut spots: BTreeMap<u32, Vec<Spot>> = BTreeMap::new();
        pieces().for_each(|it| spots.entry(it.source).or_default().push(it.spot));
        let mut contents = FxHashMap::default();
        for (handle, mut spots) in spots {
            spots.sort_unstable();
            spots.dedup();
            let source = &self.sources.all[handle as usize];
            let read = self.with_places(source, |file| {
                source.contents(self.sources.client, file, &self.frames, &spots)
            })?;
            contents.extend(spots.iter().map(|&spot| (handle, spot)).zip(read));
        }
        let mut uses: FxHashMap<_, u32> = FxHashMap::default();
        pieces().for_each(|it| *uses.entry((it.source, it.spot, it.slot)).or_default() += 1);
        let message = |at: usize| {
            let mut message = self.outline[at].clone();
            for piece in &self.pieces[at] {
                let left = uses
                    .entry((piece.source, piece.spot, piece.slot))
                    .and_modify(|left| *left -= 1)
                    .or_default();
                if let Some(blocks) = contents
                    .get_mut(&(piece.source, piece.spot))
                    .and_then(|it| it.get_mut(piece.slot as usize))
                {
                    join(
                        &mut message.blocks,
                        if *left == 0 { std::mem::take(blocks) } else { blocks.clone() },
                        piece.joining,
                    );
                }
            }
            message
        };
        Ok(positions.iter().copied().map(message).collect())
    }

    /// All messages from position `from` on, a few megabytes at a time.
    pub fn pages(&self, from: usize) -> impl Iterator<Item = Result<Vec<Message>>> {
        self.pages_at((from..self.outline.len()).collect())
    }

    pub(crate) fn pages_at(&self, mut positions: Vec<usize>) -> impl Iterator<Item = Result<Vec<Message>>> {
        std::iter::from_fn(move || {
            let record = |piece: &Placed| (piece.source, piece.spot);
            // One record can hold a whole conversation, and is read once for all its messages.
            let mut read: FxHashSet<_> = self.pieces[*positions.first()?].iter().map(record).collect();
            let mut size = 0;
            let fits = |&&at: &&usize| {
                let new = self.pieces[at].iter().filter(|piece| read.insert(record(piece)));
                size += new.map(|piece| u64::from(piece.spot.1)).sum::<u64>();
                size <= PAGE_SIZE
            };
            let count = positions.iter().take_while(fits).count();
            Some(self.read_at(positions.drain(..count).as_slice()))
        })
    }

    /// Looks at its events. With all branches, the turns are at the positions of the outline.
    pub(crate) fn with_thread<T>(&self, look: impl FnOnce(&Thread<'_>) -> Result<T>) -> Result<T> {
        look(thread_of(&self.archive, &self.sources.assemble().threads, &self.conversation)?)
    }

    /// All records of its own files, also those that hold no message.
    pub(crate) fn records(&self) -> impl Iterator<Item = &Record> {
        self.sources.own().iter().flat_map(|source| &source.records)
    }

    /// The position of the message whose id starts with `prefix`.
    pub fn position(&self, prefix: &str) -> Option<usize> {
        self.outline
            .iter()
            .position(|message| !prefix.is_empty() && message.id.to_string().starts_with(prefix))
    }

    /// The original bytes of the message at this position, each with the capture that first saw them.
    pub fn originals(&self, at: usize) -> Result<Vec<crate::Original>> {
        let mut pieces: Vec<_> =
            self.pieces.get(at).into_iter().flatten().map(|it| (it.source, it.spot)).collect();
        pieces.dedup();
        let original = |(handle, spot): (u32, Spot)| {
            let source = &self.sources.all[handle as usize];
            let bytes = self.with_places(source, |file| {
                source.each_record(file, &self.frames, &[spot], |it, _| it.to_vec())
            })?;
            Ok(crate::Original::new(source, spot, bytes.concat()))
        };
        pieces.into_iter().map(original).collect()
    }

    /// Reads from a source's packs, and again from their new places if they have been folded meanwhile.
    fn with_places<T>(&self, source: &Source, read: impl Fn(&StoredFile) -> Result<T>) -> Result<T> {
        match read(&source.file.stored) {
            Err(error) if error.is_missing_pack() => {
                let file: Option<FileRow> =
                    self.archive.read(|snapshot| snapshot.views.get(source.id().key().as_bytes()))?;
                read(&file.ok_or(error)?.stored)
            }
            result => result,
        }
    }
}
