//! A conversation's messages. Their order comes from its layout, and their content from the original bytes.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use annals_model::event::{Key, Record};
use annals_model::{Conversation, ConversationId, Message};
use annals_rebuild::assemble::sources::{Source, Sources};
use annals_rebuild::assemble::texts::Spot;
use annals_rebuild::views::layout::{Bodies, Body, Sheet, Stub};
use annals_rebuild::views::rows::{ConversationRow, FileRow};
use annals_rebuild::{Archive, Error, Result};
use annals_store::{Frames, StoredFile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::join::join;

/// [`Transcript::pages`] reads about this many original bytes at first, and then twice as many each time.
const FIRST_PAGE: u64 = 1 << 20;
const LARGEST_PAGE: u64 = 16 << 20;

/// A conversation with its messages in order, whose content is read on demand.
pub struct Transcript {
    pub conversation: Conversation,
    /// The machines on which its files were captured.
    pub machines: Vec<String>,
    pub outline: Vec<Stub>,
    /// By sheet.
    bodies: Vec<Bodies>,
    /// By [`Stub::number`].
    subagents: FxHashMap<u32, Vec<ConversationId>>,
    sources: Arc<Sources>,
    archive: Archive,
    frames: Arc<Frames>,
}

/// Which of a conversation's messages a transcript holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Branches {
    /// The one that the client would resume.
    #[default]
    Active,
    All,
}

/// The subagents that each call started.
pub(crate) type Started = FxHashMap<Key, Vec<ConversationId>>;

impl Transcript {
    /// It has no messages until [`Self::add`] gives it sheets.
    pub(crate) fn empty(
        archive: &Archive,
        row: &ConversationRow,
        sources: Arc<Sources>,
        frames: Arc<Frames>,
    ) -> Self {
        Self {
            conversation: row.conversation.clone(),
            machines: row.machines.clone(),
            outline: Vec::with_capacity(row.conversation.message_count as usize),
            bodies: Vec::new(),
            subagents: FxHashMap::default(),
            sources,
            archive: archive.clone(),
            frames,
        }
    }

    pub(crate) fn add(
        &mut self,
        Sheet { stubs, calls, bodies }: Sheet,
        branches: Branches,
        started: &Started,
    ) {
        self.outline.extend(stubs.into_iter().filter(|it| branches == Branches::All || !it.abandoned));
        for (call, number) in calls {
            if let Some(subagents) = started.get(&call) {
                self.subagents.entry(number).or_default().extend(subagents);
            }
        }
        self.bodies.push(bodies);
    }

    /// The subagents that a message's tool calls started.
    pub fn subagents(&self, stub: &Stub) -> &[ConversationId] {
        self.subagents.get(&stub.number).map_or(&[], Vec::as_slice)
    }

    pub fn response_model(&self, stub: &Stub) -> Option<String> {
        let bodies = self.bodies_of(stub);
        bodies.name(bodies.get(stub)?.response_model)
    }

    /// The message at this position of the outline, without its blocks.
    pub fn heading(&self, at: usize) -> Result<Message> {
        Ok(self.message(at, &self.body(at)?))
    }

    /// The messages at these positions of the outline, with their blocks.
    pub fn read(&self, range: Range<usize>) -> Result<Vec<Message>> {
        let bodies = (range.start..range.end.min(self.outline.len())).map(|at| Ok((at, self.body(at)?)));
        self.read_bodies(&bodies.collect::<Result<Vec<_>>>()?)
    }

    fn bodies_of(&self, stub: &Stub) -> &Bodies {
        &self.bodies[stub.number as usize / Sheet::MESSAGES]
    }

    fn body(&self, at: usize) -> Result<Body> {
        let stub = &self.outline[at];
        let damage = || Error::derived(&self.archive.store.derived_folder(), "a layout lacks a message");
        self.bodies_of(stub).get(stub).ok_or_else(damage)
    }

    fn message(&self, at: usize, body: &Body) -> Message {
        let stub @ &Stub { id, role, time, abandoned, copied, .. } = &self.outline[at];
        let spans = body.pieces.iter().map(|it| self.sources.all[it.source as usize].span(it.spot));
        let (mut raw, bodies) = (Vec::from_iter(spans), self.bodies_of(stub));
        raw.dedup();
        Message {
            id,
            role,
            time,
            abandoned,
            copied,
            recorded_model: bodies.name(body.recorded_model),
            response_model: bodies.name(body.response_model),
            billed_model: bodies.name(body.billed_model),
            usage: body.usage,
            cache_write_hour: body.cache_write_hour,
            subagents: self.subagents(stub).to_vec(),
            blocks: Vec::new(),
            raw,
        }
    }

    fn read_bodies(&self, bodies: &[(usize, Body)]) -> Result<Vec<Message>> {
        let pieces = || bodies.iter().flat_map(|(_, body)| &body.pieces);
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
        let message = |(at, body): &(usize, Body)| {
            let mut message = self.message(*at, body);
            for piece in &body.pieces {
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
        Ok(bodies.iter().map(message).collect())
    }

    /// All messages from position `from` on, a few megabytes at a time.
    pub fn pages(&self, from: usize) -> impl Iterator<Item = Result<Vec<Message>>> {
        self.pages_at((from..self.outline.len()).collect())
    }

    /// Starts to decompress what lies from one position to another, if one file has both.
    pub(crate) fn read_ahead(&self, first: usize, last: usize) -> Result<()> {
        let (first, last) = (self.body(first)?, self.body(last)?);
        if let ([first, ..], [last, ..]) = (&first.pieces[..], &last.pieces[..])
            && first.source == last.source
        {
            let source = &self.sources.all[first.source as usize];
            let bytes = first.spot.0..last.spot.0 + u64::from(last.spot.1);
            self.frames.read_ahead(source.file.stored.frames_of(&source.version, bytes));
        }
        Ok(())
    }

    pub(crate) fn pages_at(&self, positions: Vec<usize>) -> impl Iterator<Item = Result<Vec<Message>>> {
        let (mut rest, mut room) = (positions.into_iter().peekable(), FIRST_PAGE);
        std::iter::from_fn(move || {
            rest.peek()?;
            let page = self.take_page(&mut rest, room);
            room = LARGEST_PAGE.min(2 * room);
            Some(page.and_then(|page| self.read_bodies(&page)))
        })
    }

    /// The first of `rest`, and as many more as `room` bytes of their files hold.
    fn take_page(
        &self,
        rest: &mut Peekable<impl Iterator<Item = usize>>,
        room: u64,
    ) -> Result<Vec<(usize, Body)>> {
        let (mut page, mut read, mut ends, mut size) = (Vec::new(), FxHashSet::default(), BTreeMap::new(), 0);
        while let Some(&at) = rest.peek() {
            let body = self.body(at)?;
            // One record can hold a whole conversation, and is read once for all its messages.
            for piece in body.pieces.iter().filter(|it| read.insert((it.source, it.spot))) {
                let (offset, length) = (piece.spot.0, u64::from(piece.spot.1));
                // What lies between two records is decompressed with them.
                let gap =
                    ends.insert(piece.source, offset + length).map_or(0, |end| offset.saturating_sub(end));
                size += if page.is_empty() { 0 } else { length + gap.min(FIRST_PAGE) };
            }
            if size > room {
                break;
            }
            page.push((at, body));
            rest.next();
        }
        Ok(page)
    }

    /// All records of its own files, also those that hold no message.
    pub(crate) fn records(&self) -> impl Iterator<Item = &Record> {
        self.sources.own().iter().flat_map(|source| &source.records)
    }

    /// The position of the message whose id starts with `prefix`.
    pub fn position(&self, prefix: &str) -> Option<usize> {
        let bound = |digit: &str| {
            u64::from_str_radix(&[prefix, &digit.repeat(16_usize.checked_sub(prefix.len())?)].concat(), 16)
                .ok()
        };
        let ids = bound("0")?..=bound("f")?;
        let fits = |it: &Stub| ids.contains(&it.id.0) && it.id.to_string().starts_with(prefix);
        self.outline.iter().position(fits).filter(|_| !prefix.is_empty())
    }

    /// The original bytes of the message at this position, each with the capture that first saw them.
    pub fn originals(&self, at: usize) -> Result<Vec<crate::Original>> {
        let mut pieces: Vec<_> = self.body(at)?.pieces.iter().map(|it| (it.source, it.spot)).collect();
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
