//! Makes a group's conversation: from its rollouts, or from the prompt log where they are gone.

use annals_model::event::{Imports, Link, ResponseKind, Role};
use annals_model::thread::{Assembly, File, Kind, Rejection, Related, Thread};
use rustc_hash::FxHashSet;

use super::history::{History, Line};
use super::{files, limits, line, turns, usage};

pub(super) fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    let history = History::new(files, related);
    let mut assembly = Assembly::default();
    let mut thread = from_rollouts(group, &history);
    if thread.turns.is_empty() && thread.responses.is_empty() {
        let rejection = |file| Rejection { file, offset: 0, reason: "holds no message".to_owned() };
        assembly.rejections.extend(history.own().map(|rollout| rejection(rollout.file.handle)));
        thread = Thread::new(group, Kind::PromptLog);
        for file in files.iter().filter(|file| file.path == files::PROMPT_LOG) {
            crate::kit::turns::append(&mut thread, file, &Default::default());
        }
        if thread.turns.is_empty() {
            return assembly;
        }
    }
    thread.describe(files.iter().filter(|file| file.path == files::TITLES).flat_map(|file| file.records));
    // Old versions write a rollout as soon as they start, even if nothing is then said.
    thread.housekeeping |= thread.turns.iter().all(|turn| turn.role == Role::Context);
    assembly.threads.push(thread);
    assembly
}

fn from_rollouts<'a>(group: &str, history: &History<'a>) -> Thread<'a> {
    let mut thread = Thread::new(group, Kind::Chat);
    let meta = history.own().find_map(|rollout| rollout.meta);
    if let Some((header, session)) = meta {
        thread.automated = header.is_automated();
        thread.native_id = session.id.as_deref().unwrap_or(group).to_owned();
        if let Some(agent) = &session.agent {
            (thread.kind, thread.housekeeping) = (Kind::Subagent, line::is_housekeeping(agent));
            thread.parent.clone_from(&session.parent);
        } else {
            thread.forked_from.clone_from(&session.forked_from);
        }
    }
    // A fork's conversation includes what it inherited. A subagent's does not.
    let is_subagent = thread.kind == Kind::Subagent;
    let lines: Vec<_> = history.lines().filter(|line| !(is_subagent && line.inherited)).collect();
    thread.describe(meta.map(|(record, _)| record).into_iter().chain(lines.iter().map(|line| line.record)));
    for link in lines.iter().flat_map(|line| line.record.links()) {
        if let Link::Spawn { call, agent } = link
            && thread.spawned.last().is_none_or(|(last, _)| last != call)
        {
            thread.spawned.push((*call, agent.clone()));
        }
    }

    thread.limits = limits::readings(&lines);
    let mut responses = usage::responses(history);
    let place = |line: &Line<'_, '_>| (line.rollout.file.handle, line.record.offset);
    thread.turns = turns::turns(&lines, |line| responses.get(&place(line)).map(|counted| counted.key));
    let mut imports = Imports::default();
    let imported = lines.iter().map(|line| line.record).filter(|record| imports.covers(record));
    let imported: FxHashSet<_> = imported.map(std::ptr::from_ref).collect();
    thread.mark_imported(|record| imported.contains(&std::ptr::from_ref(record)));
    for line in history.lines() {
        if let Some(mut counted) = responses.remove(&place(&line)) {
            counted.copy = line.inherited;
            if is_subagent && line.inherited {
                counted.response.kind = ResponseKind::Copy;
            }
            thread.responses.push(counted);
        }
    }
    thread
}
