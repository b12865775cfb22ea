//! Makes turns from rows that were updated and deleted, so that nothing they ever said is lost.

use annals_model::event::{Event, Key, Record, Response, Role, StateKind};
use annals_model::thread::{File, Piece, Turn};
use rustc_hash::FxHashSet;

use crate::kit::Parsed;

const DRAFT: &str = "draft";

/// Notes that the client may yet add to the content just parsed, which so far starts with `text`.
///
/// Assembly has no text, so it gets a byte of hash for each of a series of ever longer prefixes.
pub(crate) fn mark_draft(text: &str, out: &mut Parsed) {
    let lengths = std::iter::successors(Some(1), |length| Some(length + 1 + length / 4));
    let prefixes = lengths.map_while(|length| text.as_bytes().get(..length));
    let sketch = prefixes.map(|prefix| char::from(b'0' + (Key::of(prefix).0 % 64) as u8));
    out.state(StateKind::Other, DRAFT, Some(sketch.collect()));
}

/// What one record said of a message or part.
#[derive(Clone, Copy)]
pub(crate) struct Version<'a> {
    pub file: File<'a>,
    pub record: &'a Record,
    pub events: &'a [Event],
}

impl<'a> Version<'a> {
    pub(crate) fn of(file: &File<'a>, record: &'a Record) -> Self {
        Self { file: *file, record, events: &record.events }
    }

    pub(crate) fn pieces(self) -> impl Iterator<Item = Piece<'a>> {
        self.events.iter().filter_map(move |event| match event {
            Event::Message(message) => Some(Piece::new(&self.file, self.record, message)),
            _ => None,
        })
    }

    fn sketch(self) -> Option<&'a str> {
        self.events.iter().find_map(|event| match event {
            Event::State(state) if state.name == DRAFT => state.value.as_deref(),
            _ => None,
        })
    }

    fn grows_into(self, next: Self) -> bool {
        let size = |version: Self| version.pieces().map(|piece| u64::from(piece.message.size)).sum::<u64>();
        self.sketch().is_some_and(|own| next.sketch().is_none_or(|next| next.starts_with(own)))
            && size(self) < size(next)
    }
}

/// Every version of a message or part, oldest first.
#[derive(Default)]
pub(crate) struct Versions<'a> {
    all: Vec<Version<'a>>,
    pub deleted: bool,
}

impl<'a> Versions<'a> {
    pub(crate) fn push(&mut self, version: Version<'a>) {
        self.all.push(version);
        self.deleted = false;
    }

    pub(crate) fn last(&self) -> Option<Version<'a>> {
        self.all.last().copied()
    }

    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece<'a>> + use<'a> {
        self.last().into_iter().flat_map(Version::pieces)
    }

    /// The pieces of the earlier versions that did not simply grow into the next.
    pub(crate) fn superseded(&self) -> impl Iterator<Item = Piece<'a>> {
        self.all.windows(2).filter(|pair| !pair[0].grows_into(pair[1])).flat_map(|pair| pair[0].pieces())
    }

    /// The last tokens that any version recorded.
    pub(crate) fn response(&self) -> Option<&'a Response> {
        self.all.iter().rev().flat_map(|version| version.events).find_map(|event| match event {
            Event::Response(response) => Some(&**response),
            _ => None,
        })
    }
}

/// The turns of one message: those of its `old` pieces that say something else, then the `current` ones.
pub(crate) fn message_turns<'a>(
    current: Vec<Piece<'a>>,
    old: impl Iterator<Item = Piece<'a>>,
    role: impl Fn(&Piece<'a>) -> Role,
) -> Vec<Turn<'a>> {
    let mut seen: FxHashSet<Key> = current.iter().map(|piece| piece.message.digest).collect();
    let mut turns = join(old.filter(|piece| seen.insert(piece.message.digest)), &role);
    turns.iter_mut().for_each(|turn| turn.abandoned = true);
    turns.extend(join(current.into_iter(), &role));
    turns
}

/// Joins pieces by role. These clients keep a result with its call, so it waits until the calls end.
fn join<'a>(pieces: impl Iterator<Item = Piece<'a>>, role: &impl Fn(&Piece<'a>) -> Role) -> Vec<Turn<'a>> {
    let (mut turns, mut waiting) = (Vec::<Turn<'a>>::new(), Vec::new());
    // Injected text may lie between the pieces of one prompt.
    let mut prompt = None;
    for piece in pieces {
        let turn = Turn { role: role(&piece), ..Turn::new(piece) };
        let open = match turn.role {
            Role::Tool => {
                waiting.push(turn);
                continue;
            }
            Role::User => Some(*prompt.get_or_insert(turns.len())),
            Role::Assistant | Role::Context => {
                if piece.message.calls().next().is_none() {
                    turns.append(&mut waiting);
                }
                turns.len().checked_sub(1)
            }
        };
        match open.and_then(|at| turns.get_mut(at)).filter(|open| open.role == turn.role) {
            Some(open) => open.pieces.push(piece),
            None => turns.push(turn),
        }
    }
    turns.append(&mut waiting);
    turns
}
