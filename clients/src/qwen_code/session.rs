//! Makes a group's conversations: a chat or what stands in for it, its subagents, or a checkpoint.

use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashMap;

use super::{branch, ledger, paths, tokens};
use crate::genai::{checkpoint, prompt_log};
use crate::kit::output::Outputs;
use crate::kit::*;

pub(super) fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    let outputs = &Outputs::of(related.values().flatten());
    let mut assembly = Assembly::default();
    let mut chat = Thread::new(group, Kind::Chat);
    let (mut chats, mut single_files, mut export) = (Vec::new(), Vec::new(), None);
    let (mut subagents, mut names, mut metas) = (Vec::new(), Vec::new(), FxHashMap::default());
    for file in files {
        let place = |paths| Place::of(paths, file.path);
        if let Some(rejection) = turns::unreadable(file) {
            assembly.rejections.push(rejection);
        } else if place(paths::CHATS).is_some() {
            chats.push(*file);
        } else if let Some(agent) = place(paths::JOURNALS).and_then(|it| it.get("agent")) {
            let mut thread = subagent(group, agent, file);
            match branch::read(&mut thread, &Reunited::alone(file), outputs) {
                Ok(()) if has_content(&thread) => {
                    subagents.push(thread);
                    names.push(agent);
                }
                outcome => assembly.rejections.extend(outcome.err()),
            }
        } else if let Some(agent) = place(paths::JOURNAL_NOTES).and_then(|it| it.get("agent")) {
            metas.insert(agent, file);
        } else if place(paths::LEDGER).is_some() {
            assembly.ledger = ledger::last(file);
        } else if place(paths::SINGLE_FILE_CHATS).is_some() {
            single_files.push(file);
        } else if place(paths::EXPORTS).is_some() {
            export = Some(file);
        } else {
            assembly.threads.extend(checkpoint::thread(group, file, outputs));
        }
    }
    // An export holds less than the session, so it is read only where that is missing.
    single_files.extend(export.filter(|_| chats.is_empty() && single_files.is_empty()));
    let is_own =
        |file: &File<'_>| Place::of(paths::CHATS, file.path).and_then(|it| it.get("session")) == Some(group);
    let tree = Reunited::of(chats, is_own).filter(|it| {
        branch::read(&mut chat, it, outputs).map_err(|why| assembly.rejections.push(why)).is_ok()
    });
    single_files.into_iter().for_each(|file| turns::append(&mut chat, file, outputs));

    let callers = callers(&chat, &subagents);
    for (thread, name) in subagents.iter_mut().zip(names) {
        link(group, thread, metas.get(name).copied(), &callers);
    }
    if let Some(Reunited { records, .. }) = tree {
        let mut sessions = records.iter().flat_map(|record| record.sessions());
        chat.forked_from = sessions.find_map(|session| session.forked_from.clone());
        tokens::add_telemetry(&records, &mut chat, &mut subagents);
    }
    if has_content(&chat) {
        assembly.threads.push(chat);
    } else if let Some(mut thread) = prompt_log::thread(group, files) {
        thread.project = assembly.ledger.as_ref().and_then(|ledger| ledger.project.clone());
        assembly.threads.push(thread);
    }
    assembly.threads.append(&mut subagents);
    assembly
}

fn has_content(thread: &Thread<'_>) -> bool {
    !thread.turns.is_empty() || !thread.responses.is_empty()
}

/// An agent's id is unique only within its session.
fn identity(session: &str, agent: &str) -> String {
    format!("{session}/{agent}")
}

fn subagent<'a>(session: &str, name: &str, journal: &File<'_>) -> Thread<'a> {
    let mut sessions = journal.records.iter().flat_map(|record| record.sessions());
    let agent = sessions.find_map(|it| it.agent.as_deref()).unwrap_or(name);
    Thread { identity: identity(session, agent), ..Thread::new(agent, Kind::Subagent) }
}

/// The identity of the conversation that made each call of the `agent` tool.
fn callers(chat: &Thread<'_>, subagents: &[Thread<'_>]) -> FxHashMap<Key, String> {
    let mut callers = FxHashMap::default();
    for thread in std::iter::once(chat).chain(subagents) {
        let pieces = thread.turns.iter().flat_map(|turn| &turn.pieces);
        for call in pieces.flat_map(|piece| piece.message.calls()).filter(|call| call.name == "agent") {
            callers.entry(call.id).or_insert_with(|| thread.identity.clone());
        }
    }
    callers
}

/// Ties a subagent to what started it: by its meta file, else by the call's id, in which its own id ends.
fn link(session: &str, thread: &mut Thread<'_>, meta: Option<&File<'_>>, callers: &FxHashMap<Key, String>) {
    let id = &thread.native_id;
    let mut endings = id.match_indices('-').take(32).map(|(at, _)| Key::of(&id[at + 1..]));
    thread.started_by = endings.find(|call| callers.contains_key(call));
    let mut parent = thread.started_by.and_then(|call| callers.get(&call).cloned());

    let records = meta.map_or(&[][..], |meta| meta.records);
    thread.describe(records);
    for link in records.iter().flat_map(|record| record.links()) {
        match link {
            Link::Agent(agent) => parent = agent.as_ref().map(|agent| identity(session, agent)),
            Link::Spawn { call, .. } => thread.started_by = Some(*call),
            _ => {}
        }
    }
    thread.parent = parent.filter(|parent| *parent != thread.identity).or_else(|| Some(session.to_owned()));
}
