//! Joins items and the events about them into turns, and applies rollbacks.

use std::collections::VecDeque;

use annals_model::event::{CallFact, Event, Key, Link, Message, Record, Role};
use annals_model::thread::{Joining, Piece, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::Line;
use super::tools::SCRIPT_TOOLS;

/// The turns in `lines`, where `response` gives the key of the response that a line counts.
pub(super) fn turns<'a>(
    lines: &[Line<'_, 'a>],
    response: impl Fn(&Line<'_, 'a>) -> Option<Key>,
) -> Vec<Turn<'a>> {
    let echoing: FxHashSet<_> =
        lines.iter().filter(|line| echo(line.record).is_some()).map(|line| line.rollout.id).collect();
    let mut builder = Builder::default();
    for (at, line) in lines.iter().enumerate() {
        for event in &line.record.events {
            match event {
                Event::Message(message) => {
                    let role = builder.checked_role(message, lines, at, &echoing);
                    builder.add(line, message, role);
                }
                Event::Link(Link::Turn(_)) => builder.start_turn(),
                Event::Link(Link::RewindPrompts(count)) if !line.abandoned => builder.roll_back(*count),
                _ => {}
            }
        }
        if let Some(key) = response(line) {
            builder.add_response(key);
        }
    }
    builder.turns
}

#[derive(Default)]
struct Builder<'a> {
    turns: Vec<Turn<'a>>,
    /// The places of the turns on the active branch.
    standing: Vec<usize>,
    calls: FxHashMap<Key, Exchange<'a>>,
    last_call: Option<&'a CallFact>,
    /// The scripts that have no output yet, and the last that was started.
    running_scripts: VecDeque<Key>,
    last_script: Option<Key>,
    /// Whether the model's next item belongs to the last turn.
    is_speaking: bool,
    /// The model's last turn, until its tokens come. Version 0.46 writes the tokens first.
    uncounted: Option<usize>,
    early_response: Option<Key>,
}

#[derive(Default)]
struct Exchange<'a> {
    call: Option<&'a CallFact>,
    /// The place of the turn that holds what came back.
    result: Option<usize>,
    has_output: bool,
}

impl<'a> Builder<'a> {
    /// A `user` item was typed if an event echoes it, whatever tags it begins with.
    fn checked_role(
        &self,
        message: &Message,
        lines: &[Line<'_, '_>],
        at: usize,
        echoing: &FxHashSet<&str>,
    ) -> Role {
        let Some(text) = message.id else { return message.role };
        let is_silent = |line: &&Line<'_, '_>| {
            line.record.messages().next().is_none()
                && !line.record.links().any(|link| matches!(link, Link::Turn(_)))
        };
        let after = || lines[at + 1..].iter().take_while(is_silent);
        let echoed = after().find_map(|line| echo(line.record));
        // The echo may be damaged or not yet written, and records without a time never had one.
        let is_checkable = echoing.contains(lines[at].rollout.id)
            && lines[at].record.time.is_some()
            && at + 1 < lines.len()
            && !after().any(|line| matches!(line.record.events[..], [Event::Damaged(_)]));
        let echoed_before = || at.checked_sub(1).and_then(|before| echo(lines[before].record)) == Some(text);
        match (message.role, echoed) {
            (Role::Context, Some(echoed)) if echoed == text => Role::User,
            (Role::User, None)
                if message.size == 0 && self.last_call.is_some_and(|it| it.name == "view_image") =>
            {
                Role::Tool
            }
            (Role::User, None) if is_checkable && !echoed_before() => Role::Context,
            (role, _) => role,
        }
    }

    fn add(&mut self, line: &Line<'_, 'a>, message: &'a Message, role: Role) {
        let piece = Piece::new(&line.rollout.file, line.record, message);
        let turn = Turn { role, abandoned: line.abandoned, copied: line.inherited, ..Turn::new(piece) };
        match (role, message.results().next()) {
            (Role::Assistant, _) => self.add_speech(turn),
            (Role::Tool, Some(result)) => self.add_result(turn, result.id),
            (Role::Tool, None) => match self.turns.last_mut().filter(|last| last.role == Role::Tool) {
                Some(last) => last.pieces.push(piece),
                None => self.push(turn),
            },
            (Role::User | Role::Context, _) => {
                self.early_response = None;
                if role == Role::User {
                    (self.uncounted, self.last_call) = (None, None);
                }
                self.push(turn);
            }
        }
    }

    fn add_speech(&mut self, mut turn: Turn<'a>) {
        let mut is_answered = false;
        for call in turn.pieces[0].message.calls() {
            let early = self.calls.remove(&call.id).filter(|it| it.call.is_none()).unwrap_or_default();
            if let Some(at) = early.result {
                is_answered = true;
                // The call's patch says more than the output's bare list of changed files.
                let is_list = |it: &Piece<'_>| it.message.slot > 0 && it.joining == Joining::Amend(call.id);
                self.turns[at].pieces.retain(|piece| call.changes.is_empty() || !is_list(piece));
            }
            self.calls.insert(call.id, Exchange { call: Some(call), ..early });
            self.last_call = Some(call);
            if SCRIPT_TOOLS.contains(&&*call.name) {
                self.running_scripts.push_back(call.id);
                self.last_script = Some(call.id);
            }
        }
        let is_alike = |last: &&mut Turn<'_>| (last.abandoned, last.copied) == (turn.abandoned, turn.copied);
        if let Some(last) = self.turns.last_mut().filter(is_alike).filter(|_| self.is_speaking) {
            last.pieces.append(&mut turn.pieces);
        } else {
            turn.response = self.early_response.take();
            self.uncounted = turn.response.is_none().then_some(self.turns.len());
            self.push(turn);
        }
        // A result that was written early will be moved here, between the call and what the model says next.
        self.is_speaking &= !is_answered;
    }

    /// Gathers an output and its details in one turn. Details mostly come first, but can come much later.
    fn add_result(&mut self, mut turn: Turn<'a>, id: Key) {
        let piece = turn.pieces[0];
        let (call, joining) =
            match piece.record.links().find(|link| matches!(link, Link::PartOf(_) | Link::Aside)) {
                Some(Link::Aside) if !self.calls.contains_key(&id) => self
                    .running_script()
                    .map_or((id, Joining::Amend(id)), |script| (script, Joining::Step(script))),
                Some(_) => (id, Joining::Amend(id)),
                None => (id, Joining::Append),
            };
        let exchange = self.calls.entry(call).or_default();
        let result =
            exchange.result.map(|at| &mut self.turns[at]).filter(|it| it.abandoned == turn.abandoned);
        match (result, joining) {
            // The bare list of changed files.
            (Some(result), Joining::Append) if piece.message.slot > 0 && exchange.has_output => {
                if result.pieces.len() == 1 && exchange.call.is_none_or(|call| call.changes.is_empty()) {
                    result.pieces.push(Piece { joining: Joining::Amend(call), ..piece });
                }
            }
            (Some(result), Joining::Append) if !exchange.has_output => {
                if result.pieces[0].joining == Joining::Append {
                    result.pieces[0].joining = Joining::Amend(call);
                }
                result.pieces.insert(0, piece);
                exchange.has_output = true;
            }
            (Some(result), Joining::Amend(_) | Joining::Step(_)) => {
                result.pieces.push(Piece { joining, ..piece });
            }
            _ => {
                if let Joining::Step(_) = joining {
                    turn.pieces[0].joining = joining;
                }
                (exchange.result, exchange.has_output) = (Some(self.turns.len()), joining == Joining::Append);
                self.push(turn);
            }
        }
    }

    fn running_script(&mut self) -> Option<Key> {
        while self.running_scripts.pop_front_if(|script| self.calls[script].has_output).is_some() {}
        self.running_scripts.front().copied().or(self.last_script)
    }

    fn add_response(&mut self, key: Key) {
        match self.uncounted.take() {
            Some(at) => self.turns[at].response = Some(key),
            None => self.early_response = Some(key),
        }
        self.is_speaking = false;
    }

    fn start_turn(&mut self) {
        self.running_scripts.clear();
        (self.is_speaking, self.uncounted, self.early_response) = (false, None, None);
    }

    fn roll_back(&mut self, prompts: u32) {
        let mut left = prompts;
        while left > 0
            && let Some(at) = self.standing.pop()
        {
            self.turns[at].abandoned = true;
            left -= u32::from(self.turns[at].role == Role::User);
        }
    }

    fn push(&mut self, turn: Turn<'a>) {
        self.is_speaking = turn.role == Role::Assistant;
        if !turn.abandoned {
            self.standing.push(self.turns.len());
        }
        self.turns.push(turn);
    }
}

fn echo(record: &Record) -> Option<Key> {
    record.links().find_map(|link| if let Link::Echo(text) = link { Some(*text) } else { None })
}
