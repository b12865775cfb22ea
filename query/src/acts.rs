//! The calls that touched files: who made them and why, and what they did. `why` and `history` both answer with these.

use annals_clients::touch::{Touch, excerpt, snapshot, touches, written};
use annals_model::content::{Block, Change, How, ToolCall, ToolResult, leaves};
use annals_model::event::{Key, Millis};
use annals_model::thread::absolute;
use annals_model::{Conversation, ConversationId, Id, MessageId, Title};
use annals_rebuild::views::Derived;
use annals_rebuild::views::rows::{ConversationRow, Holdings, ONLY};
use annals_rebuild::{Error, Result};
use annals_search::{Cue, IndexResult, Traced, Traces};
use annals_store::Tombstone;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::paths::{ends_with_parts, last_part};
use crate::{Branches, Filter, Queries, Transcript};

/// A file is followed back through this many moves.
const MOST_MOVES: usize = 16;

/// A call that touched a file.
#[derive(Clone, Debug, Serialize)]
pub struct Act {
    pub conversation: ConversationId,
    pub message: MessageId,
    pub time: Option<Millis>,
    /// Where the file lay then.
    pub path: String,
    pub how: How,
    /// What the person had asked for, or a subagent's task.
    pub prompt: Option<String>,
    pub title: Title,
    pub source: String,
    pub project: Option<String>,
    /// Of a subagent.
    pub parent: Option<ConversationId>,
}

/// What a call did to a file, for a reader.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Effect {
    pub diff: Option<String>,
    /// A command that does not spell out its change.
    pub command: Option<String>,
}

/// The index's traces within a filter, and the conversations that they lead to.
pub(crate) struct Acts<'a> {
    queries: &'a Queries,
    pub filter: &'a Filter,
    traces: Traces,
    admitted: Option<FxHashSet<ConversationId>>,
}

impl Queries {
    /// Puts a question to the traces. If it meets damage, the index is mended and it is put again.
    pub(crate) fn with_acts<T>(&self, filter: &Filter, ask: impl Fn(&Acts<'_>) -> Result<T>) -> Result<T> {
        self.archive.read(|snapshot| {
            let admitted = Filter { since: None, until: None, ..filter.clone() }.ids(&snapshot.views)?;
            drop(snapshot);
            let traces = self.in_index(Traces::open(&Derived::current(&self.archive.store).index()))?;
            ask(&Acts { queries: self, filter, traces, admitted })
        })
    }

    fn in_index<T>(&self, answer: IndexResult<T>) -> Result<T> {
        answer.map_err(|error| Error::from_index(&Derived::current(&self.archive.store).index(), error))
    }
}

impl Acts<'_> {
    /// Oldest first.
    pub(crate) fn traced(&self, cues: &[Cue<'_>]) -> Result<Vec<Traced>> {
        self.queries.in_index(self.traces.with(cues, |conversation, time| {
            self.admitted.as_ref().is_none_or(|ids| ids.contains(&Id(conversation)))
                && time.map_or(!self.filter.has_period(), |time| self.filter.admits_time(time))
        }))
    }

    /// The traces of a file under its former paths, if its `first` one is a patch that moved it. Oldest first.
    pub(crate) fn before_move(&self, first: Option<&Traced>) -> Result<Vec<Traced>> {
        let mut all = Vec::<Traced>::new();
        for _ in 0..MOST_MOVES {
            let Some(oldest) = all.first().or(first).filter(|it| it.trace.how == How::Edit) else { break };
            let transcripts = self.transcripts([oldest])?;
            let Some(transcript) = transcripts.get(&oldest.conversation) else { break };
            let Some(path) = Exchange::read(transcript, oldest)?.moved_from() else { break };
            let mut earlier = self.traced(&[Cue::Changed(last_part(&path)), Cue::Read(last_part(&path))])?;
            earlier.retain(|it| {
                let is_before = if it.conversation == oldest.conversation {
                    it.trace.ordinal < oldest.trace.ordinal
                } else {
                    it.time < oldest.time
                };
                is_before && it.path == path
            });
            if earlier.is_empty() {
                break;
            }
            earlier.dedup_by(|a, b| is_same_act(a, b));
            earlier.append(&mut all);
            all = earlier;
        }
        Ok(all)
    }

    /// Whether any text was ever redacted. The archive keeps no note of where.
    pub(crate) fn has_redactions(&self) -> Result<bool> {
        let holdings: Holdings = self.queries.archive.snapshot()?.views.get(ONLY)?.unwrap_or_default();
        Ok(holdings.tombstones.iter().any(|it| matches!(it, Tombstone::Text { .. })))
    }

    /// An import commits the index a moment before the views, so some may be missing.
    pub(crate) fn conversations<'t>(
        &self,
        traced: impl IntoIterator<Item = &'t Traced>,
    ) -> Result<FxHashMap<u64, Conversation>> {
        let (ids, snapshot) = (ids_of(traced), self.queries.archive.snapshot()?);
        let rows = ids.iter().filter_map(|id| snapshot.views.get::<ConversationRow>(id.key()).transpose());
        rows.map(|row| row.map(|row| (row.conversation.id.0, row.conversation))).collect()
    }

    pub(crate) fn transcripts<'t>(
        &self,
        traced: impl IntoIterator<Item = &'t Traced>,
    ) -> Result<FxHashMap<u64, Transcript>> {
        let all = self.queries.transcripts(&ids_of(traced), Branches::All)?;
        Ok(all.into_iter().map(|it| (it.conversation.id.0, it)).collect())
    }

    /// Each of `traced` whose conversation is still there.
    pub(crate) fn describe(&self, traced: &[&Traced]) -> Result<Vec<Option<Act>>> {
        let conversations = self.conversations(traced.iter().copied())?;
        let askers = FxHashMap::from_iter(traced.iter().map(|&it| ((it.conversation, it.trace.prompt), it)));
        let prompts = askers.into_par_iter().map(|(key, it)| Ok((key, self.traces.prompt(it)?)));
        let prompts: FxHashMap<_, _> = self.queries.in_index(prompts.collect())?;
        let act = |it: &&Traced| {
            let conversation = conversations.get(&it.conversation)?;
            Some(Act {
                conversation: conversation.id,
                message: Id(it.message),
                time: it.time,
                path: it.path.clone(),
                how: it.trace.how,
                prompt: prompts[&(it.conversation, it.trace.prompt)].clone(),
                title: conversation.title.clone(),
                source: conversation.source.clone(),
                project: conversation.project.clone(),
                parent: conversation.parent,
            })
        };
        Ok(traced.iter().map(act).collect())
    }
}

fn ids_of<'t>(traced: impl IntoIterator<Item = &'t Traced>) -> Vec<ConversationId> {
    FxHashSet::from_iter(traced.into_iter().map(|it| Id(it.conversation))).into_iter().collect()
}

/// Whether two traces are of one call and one file.
pub(crate) fn is_same_act(a: &Traced, b: &Traced) -> bool {
    (a.conversation, a.trace.ordinal, &a.path) == (b.conversation, b.trace.ordinal, &b.path)
}

/// A call and its results, as far as they concern one file.
pub(crate) struct Exchange<'a> {
    transcript: &'a Transcript,
    traced: &'a Traced,
    call: Option<ToolCall>,
    results: Vec<ToolResult>,
}

impl<'a> Exchange<'a> {
    pub(crate) fn read(transcript: &'a Transcript, traced: &'a Traced) -> Result<Self> {
        let blocks = |id| -> Result<Vec<Block>> {
            let read = transcript.place_of(id).map(|at| transcript.read(at..at + 1)).transpose()?;
            Ok(read.into_iter().flatten().flat_map(|it| it.blocks).collect())
        };
        let is_own = |id: &str| Key::of(id) == traced.trace.call;
        let call = blocks(traced.message)?.into_iter().find_map(|block| match block {
            Block::ToolCall(call) if is_own(&call.id) => Some(call),
            _ => None,
        });
        let results = blocks(traced.trace.outcome)?.into_iter().filter_map(|block| match block {
            Block::ToolResult(result) => Some(result),
            _ => None,
        });
        let mut results = Vec::from_iter(results);
        // A script's steps may have ids of their own.
        if results.iter().any(|it| is_own(&it.id)) {
            results.retain(|it| is_own(&it.id));
        }
        Ok(Self { transcript, traced, call, results })
    }

    /// The changes that the call spells out. Unlike those that were applied, they have the file's own tabs.
    pub(crate) fn asked(&self) -> Vec<&Change> {
        self.own(self.call.iter().flat_map(|it| &it.changes), |it| &it.path)
    }

    /// Where the file lay before, if the call's patch moved it.
    fn moved_from(&self) -> Option<String> {
        let texts = leaves(&self.call.as_ref()?.input).filter_map(serde_json::Value::as_str);
        let lines = Vec::from_iter(texts.flat_map(str::lines));
        lines.windows(2).find_map(|pair| {
            let from = pair[0].strip_prefix("*** Update File: ")?.trim();
            let to = pair[1].strip_prefix("*** Move to: ")?.trim().trim_start_matches("./");
            let folder = self.traced.path.strip_suffix(to)?;
            ends_with_parts(&self.traced.path, to).then(|| absolute(from, Some(folder)))
        })
    }

    pub(crate) fn replaces_all(&self) -> bool {
        let flags = ["replace_all", "replaceAll", "allow_multiple"];
        self.call.as_ref().is_some_and(|it| flags.iter().any(|flag| it.input[flag] == true))
    }

    /// What was done to the file, in order, and the whole of it wherever the call spells that out.
    pub(crate) fn steps(&self) -> Vec<Touch> {
        let applied = self.results.iter().filter(|it| !it.failed).flat_map(|it| &it.changes);
        let applied = self.own(applied.filter(|it| it.diff.is_some()), |it| &it.path);
        let (asked, how) =
            (self.asked(), if self.traced.trace.how == How::Write { How::Write } else { How::Edit });
        let content = match (&self.call, &asked[..]) {
            (Some(call), [change]) if applied.len() < 2 => written(call, change),
            _ => None,
        };
        let changes = if applied.is_empty() { asked } else { applied };
        let mut steps = Vec::from_iter(changes.into_iter().map(|it| Touch {
            how,
            change: it.clone(),
            content: content.clone(),
        }));
        let touched = self.call.as_ref().map(touches).unwrap_or_default();
        steps.extend(
            self.own(touched.iter().filter(|it| it.how != How::Sweep), |it| &it.change.path)
                .into_iter()
                .cloned(),
        );
        // Of two ways to write the path, either may be another file's.
        let paths = touched.iter().map(|it| it.change.path.trim_start_matches("./"));
        let spellings =
            FxHashSet::from_iter(paths.filter(|it| ends_with_parts(&self.traced.path, end_of(it))));
        // A command that failed may not have come as far as the file.
        if spellings.len() > 1 || self.results.iter().any(|it| it.failed) {
            steps.iter_mut().for_each(|it| it.content = None);
        }
        steps
    }

    /// The whole file afterwards, if the client recorded it beside the result.
    pub(crate) fn snapshot(&self) -> Result<Option<String>> {
        let call = self.call.as_ref().map_or("", |it| &it.id);
        let originals = self.originals(self.traced.trace.outcome)?;
        Ok(originals.iter().find_map(|it| snapshot(&it.bytes, call, &self.traced.path)))
    }

    /// The part of the file that a read found, as a diff.
    pub(crate) fn excerpt(&self) -> Result<Option<String>> {
        Ok(self.originals(self.traced.trace.outcome)?.iter().find_map(|it| excerpt(&it.bytes)))
    }

    pub(crate) fn effect(&self) -> Effect {
        let (commands, changes): (Vec<_>, Vec<_>) =
            self.steps().into_iter().partition(|it| it.how == How::Command);
        let command = self.call.as_ref().filter(|_| !commands.is_empty()).map(|call| {
            let script = ["command", "cmd"].iter().find_map(|field| call.input[field].as_str());
            script.or(call.input.as_str()).map_or_else(|| call.input.to_string(), str::to_owned)
        });
        Effect {
            diff: changes.into_iter().filter_map(|it| it.change.diff).reduce(|all, it| all + &it),
            command,
        }
    }

    fn originals(&self, message: u64) -> Result<Vec<crate::Original>> {
        self.transcript.place_of(message).map_or(Ok(Vec::new()), |at| self.transcript.originals(at))
    }

    /// Those of `all` that name the file. Recorded paths may be relative, so `a.py` yields to `src/a.py`.
    fn own<'c, T>(&self, all: impl Iterator<Item = &'c T>, path: fn(&T) -> &str) -> Vec<&'c T> {
        let end = |it: &'c T| end_of(path(it));
        let mut named = Vec::from_iter(all.filter(|it| ends_with_parts(&self.traced.path, end(it))));
        let longest = named.iter().map(|it| end(it).trim_start_matches("./").len()).max();
        named.retain(|it| Some(end(it).trim_start_matches("./").len()) == longest);
        named
    }
}

/// What is known of a path without the folder that it starts from.
fn end_of(path: &str) -> &str {
    path.rsplit("../").next().unwrap_or_default()
}

impl Transcript {
    pub(crate) fn place_of(&self, message: u64) -> Option<usize> {
        self.outline.iter().position(|it| it.id.0 == message)
    }
}
