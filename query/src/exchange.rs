//! Reads back from a transcript what a traced call did to its file.

use annals_clients::touch::{Touch, excerpt, snapshot, touches, written};
use annals_model::content::{Block, Change, How, ToolCall, ToolResult, leaves};
use annals_model::event::Key;
use annals_model::thread::absolute;
use annals_rebuild::Result;
use annals_search::Traced;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::paths::{common_end, ends_with_parts, without_climb};
use crate::{Original, Transcript};

/// What a call did to a file, for a reader.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Effect {
    pub diff: Option<String>,
    /// A command that does not spell out its change.
    pub command: Option<String>,
}

/// A call and its results, as far as they concern one file.
pub(crate) struct Exchange<'a> {
    transcript: &'a Transcript,
    traced: &'a Traced,
    /// The file's path where the call ran.
    path: String,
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
        let path = path_for_call(traced, call.as_ref(), &results);
        Ok(Self { transcript, traced, path, call, results })
    }

    /// The changes that the call spells out. Unlike those that were applied, they have the file's own tabs.
    pub(crate) fn asked(&self) -> Vec<&Change> {
        self.own(self.call.iter().flat_map(|it| &it.changes), |it| &it.path)
    }

    /// Where the file lay before, if the call's patch moved it.
    pub(crate) fn moved_from(&self) -> Option<String> {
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
            FxHashSet::from_iter(paths.filter(|it| ends_with_parts(&self.path, without_climb(it))));
        // A command that failed may not have come as far as the file.
        if spellings.len() > 1 || self.results.iter().any(|it| it.failed) {
            steps.iter_mut().for_each(|it| it.content = None);
        }
        steps
    }

    /// The whole file afterwards, if the client recorded it beside the result.
    pub(crate) fn snapshot(&self) -> Result<Option<String>> {
        let call = self.call.as_ref().map_or("", |it| &it.id);
        let originals = self.originals()?;
        Ok(originals.iter().find_map(|it| snapshot(&it.bytes, call, &self.traced.path)))
    }

    /// The part of the file that a read found, as a diff.
    pub(crate) fn excerpt(&self) -> Result<Option<String>> {
        Ok(self.originals()?.iter().find_map(|it| excerpt(&it.bytes)))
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

    /// The records of the call's outcome.
    fn originals(&self) -> Result<Vec<Original>> {
        self.transcript
            .place_of(self.traced.trace.outcome)
            .map_or(Ok(Vec::new()), |at| self.transcript.originals(at))
    }

    /// Those of `all` that name the file. Recorded paths may be relative, so `a.py` yields to `src/a.py`.
    fn own<'c, T>(&self, all: impl Iterator<Item = &'c T>, path: fn(&T) -> &str) -> Vec<&'c T> {
        let end = |it: &'c T| without_climb(path(it));
        let mut named = Vec::from_iter(all.filter(|it| ends_with_parts(&self.path, end(it))));
        let longest = named.iter().map(|it| end(it).trim_start_matches("./").len()).max();
        named.retain(|it| Some(end(it).trim_start_matches("./").len()) == longest);
        named
    }
}

/// A call in a sandbox knows the file by a path that shares only its end with the traced one.
fn path_for_call(traced: &Traced, call: Option<&ToolCall>, results: &[ToolResult]) -> String {
    let touched = call.map(touches).unwrap_or_default();
    let changes =
        call.into_iter().flat_map(|it| &it.changes).chain(results.iter().flat_map(|it| &it.changes));
    let paths = Vec::from_iter(changes.chain(touched.iter().map(|it| &it.change)).map(|it| it.path.as_str()));
    let own: &str = &traced.path;
    if traced.trace.how == How::Sweep || paths.iter().any(|it| ends_with_parts(own, without_climb(it))) {
        return own.to_owned();
    }
    let nearest =
        paths.into_iter().map(|it| (common_end(it, own), it)).filter(|(shared, _)| *shared > 0).max();
    nearest.map_or(own, |(_, path)| path).to_owned()
}

impl Transcript {
    pub(crate) fn place_of(&self, message: u64) -> Option<usize> {
        self.outline.iter().position(|it| it.id.0 == message)
    }
}
