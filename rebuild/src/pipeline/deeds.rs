//! The search index's entries for what a conversation's calls did to files.
//!
//! A call is entered once its outcome is known. So what failed never is, and a conversation that grows only adds.

use annals_clients::touch::touches;
use annals_model::MessageId;
use annals_model::content::{Block, Change, How, ToolKind};
use annals_model::event::{CallFact, Key, Mount, ResultFact, Role};
use annals_model::thread::{Joining, Piece, Thread, located};
use annals_search::{Entry, Lines, Part, Trace};
use annals_store::CaptureId;
use rustc_hash::FxHashMap;

use crate::assemble::placement::identity;
use crate::assemble::sources::Sources;
use crate::views::rows::Indexed;

/// What a block says of one file.
#[derive(Clone)]
pub(super) struct Mark {
    /// The id of the call or the result.
    block: Key,
    /// `None` for one of the block's changes, of which the call's kind tells.
    how: Option<How>,
    path: String,
    lines: Lines,
}

impl Mark {
    pub(super) fn all_in(block: &Block) -> Vec<Self> {
        let (id, changes, touches) = match block {
            Block::ToolCall(call) => (&call.id, &call.changes, touches(call)),
            Block::ToolResult(result) => (&result.id, &result.changes, Vec::new()),
            _ => return Vec::new(),
        };
        let mark = |how, change: &Change| Self {
            block: Key::of(id),
            how,
            path: change.path.clone(),
            lines: change.diff.as_deref().map(Lines::of).unwrap_or_default(),
        };
        let touched = touches.iter().map(|it| mark(Some(it.how), &it.change));
        changes.iter().map(|it| mark(None, it)).chain(touched).collect()
    }
}

/// A piece, with the id of its message.
type Placed<'a> = (&'a Piece<'a>, MessageId);

struct Exchange<'a> {
    call: Option<&'a CallFact>,
    id: Key,
    /// Of the call, or else of its first result.
    start: Placed<'a>,
    turn: usize,
    prompt: Option<MessageId>,
    results: Vec<(&'a ResultFact, Placed<'a>)>,
}

/// A block whose marks count.
pub(super) struct Deed<'a> {
    pub piece: &'a Piece<'a>,
    block: Key,
    /// What the block's changes are, unless they failed or its result tells of them.
    changes: Option<How>,
    is_applied: bool,
    /// Where the call ran.
    folder: Option<&'a str>,
    mounts: &'a [Mount],
    call: Key,
    message: MessageId,
    outcome: MessageId,
    prompt: MessageId,
    ordinal: u32,
    copied: bool,
}

/// Entries that count as a unit of their own.
pub(super) struct Deeds<'a> {
    pub unit: CaptureId,
    pub all: Vec<Deed<'a>>,
}

impl<'a> Deeds<'a> {
    pub(super) fn new(sources: &'a Sources, thread: &'a Thread<'a>, ids: &[MessageId]) -> Self {
        let exchanges = exchanges(thread, ids);
        // Some clients record no result at all.
        let needs_result = exchanges.iter().any(|it| !it.results.is_empty());
        let last_said = thread.turns.iter().rposition(|it| matches!(it.role, Role::User | Role::Assistant));
        let settled = exchanges.iter().take_while(|it| !it.results.is_empty() || Some(it.turn) < last_said);
        let (mut all, mut moves) = (Vec::new(), FxHashMap::default());
        for (exchange, ordinal) in settled.zip(0..).filter(|(it, _)| !needs_result || !it.results.is_empty())
        {
            let Exchange { call, id, start: (start, message), turn, prompt, ref results } = *exchange;
            let kind = call.map(|it| it.kind).unwrap_or_default();
            let how = if kind == ToolKind::Write { How::Write } else { How::Edit };
            let moves = moves.entry(start.file).or_insert_with(|| moves_in(sources, start.file));
            let folder = moves[..moves.partition_point(|(offset, _)| *offset <= start.record.offset)].last();
            let deed = |(piece, outcome): Placed<'a>, block, changes, is_applied| Deed {
                piece,
                block,
                changes,
                is_applied,
                folder: folder.map(|(_, folder)| *folder).or(thread.project.as_deref()),
                mounts: &thread.mounts,
                call: id,
                message,
                outcome,
                prompt: prompt.unwrap_or(message),
                ordinal,
                copied: thread.turns[turn].copied,
            };
            let (applied, failed) = (exchange.applied(), results.iter().any(|(it, _)| it.failed));
            let asked = call.is_some_and(|it| !it.changes.is_empty()) && !failed && applied.is_empty();
            // A command that ends in an error has run all the same. One that was refused has no exit code.
            let has_run = !failed || results.iter().any(|(it, _)| it.exit_code.is_some());
            if asked || kind == ToolKind::Shell && has_run || kind == ToolKind::Read && !failed {
                let outcome = results.first().map_or(message, |(_, (_, id))| *id);
                all.push(deed((start, outcome), id, asked.then_some(how), false));
            }
            all.extend(applied.into_iter().map(|(result, place)| deed(place, result.id, Some(how), true)));
        }
        Self { unit: CaptureId::of_fields(&[b"deeds"]), all }
    }

    /// What the index holds once it has them all.
    pub(super) fn indexed(&self) -> Option<Indexed> {
        (!self.all.is_empty()).then(|| self.describe(&self.all))
    }

    pub(super) fn extends(&self, known: &Indexed) -> bool {
        known.unit == self.unit
            && self.all.get(..known.count as usize).is_some_and(|it| self.describe(it) == *known)
    }

    fn describe(&self, deeds: &[Deed<'_>]) -> Indexed {
        let digest = deeds.iter().fold(Key::default(), |digest, it| {
            let flags =
                u64::from(it.changes.is_some()) | u64::from(it.copied) << 1 | u64::from(it.ordinal) << 2;
            let (time, length) =
                (it.piece.record.time.unwrap_or_default().0.cast_unsigned(), it.piece.record.length);
            let facts =
                [identity(it.piece).0, it.message.0, it.outcome.0, it.prompt.0, flags, time, length.into()];
            let digest = it.mounts.iter().fold(digest, |digest, it| digest.and(&it.inside).and(&it.folder));
            digest.and(facts.map(u64::to_le_bytes).as_flattened()).and(it.folder.unwrap_or_default())
        });
        Indexed { unit: self.unit, count: deeds.len() as u32, digest }
    }
}

impl Deed<'_> {
    /// Its entries, given the marks of its piece.
    pub(super) fn entries(&self, conversation: u64, marks: &[Mark]) -> impl Iterator<Item = Entry> {
        marks.iter().filter(|mark| mark.block == self.block).filter_map(move |mark| {
            let trace = Trace {
                how: mark.how.or(self.changes)?,
                is_applied: self.is_applied,
                call: self.call,
                outcome: self.outcome.0,
                prompt: self.prompt.0,
                ordinal: self.ordinal,
                lines: mark.lines.clone(),
            };
            Some(Entry {
                conversation,
                message: self.message.0,
                digest: identity(self.piece).0,
                copied: self.copied,
                part: Part::Name,
                time: self.piece.record.time,
                text: located(&mark.path, self.folder, self.mounts),
                trace: Some(Box::new(trace)),
                ..Entry::default()
            })
        })
    }
}

impl<'a> Exchange<'a> {
    /// The results that say which lines changed: each step of a script, and the last word on the call itself.
    fn applied(&self) -> Vec<(&'a ResultFact, Placed<'a>)> {
        let has_lines = |it: &ResultFact| !it.failed && it.changes.iter().any(|it| it.added + it.removed > 0);
        let telling = self.results.iter().copied().filter(|(it, _)| has_lines(it));
        let (mut steps, own): (Vec<_>, Vec<_>) =
            telling.partition(|(_, (piece, _))| matches!(piece.joining, Joining::Step(_)));
        steps.extend(own.last());
        steps
    }
}

/// The calls of every branch, since one that was abandoned has changed files too.
fn exchanges<'a>(thread: &'a Thread<'a>, ids: &[MessageId]) -> Vec<Exchange<'a>> {
    let (mut all, mut latest) = (Vec::new(), FxHashMap::default());
    let (mut last_prompt, mut active_prompt) = (None, None);
    for (at, (turn, &message)) in thread.turns.iter().zip(ids).enumerate() {
        if turn.role == Role::User {
            last_prompt = Some(message);
            active_prompt = if turn.abandoned { active_prompt } else { last_prompt };
        }
        let prompt = if turn.abandoned { last_prompt } else { active_prompt };
        for piece in &turn.pieces {
            let new = |call, id| Exchange {
                call,
                id,
                start: (piece, message),
                turn: at,
                prompt,
                results: Vec::new(),
            };
            for call in piece.message.calls() {
                latest.insert(call.id, all.len());
                all.push(new(Some(call), call.id));
            }
            for result in piece.message.results() {
                let number = *latest.entry(piece.call_of(result)).or_insert(all.len());
                all.extend((number == all.len()).then(|| new(None, piece.call_of(result))));
                all[number].results.push((result, (piece, message)));
            }
        }
    }
    all
}

/// The offsets at which a session goes on in another folder. A folder that names no session is only a command's.
fn moves_in(sources: &Sources, file: u32) -> Vec<(u64, &str)> {
    let records = sources.all[file as usize].records.iter();
    let sessions = records.flat_map(|record| record.sessions().map(|it| (record.offset, it)));
    sessions.filter_map(|(offset, it)| it.id.as_ref().and(Some((offset, it.project.as_deref()?)))).collect()
}
