//! Makes a group's conversations: a chat or what stands in for it, its subagents, or a checkpoint.

use annals_model::event::{Key, Link};
use annals_model::thread::{Assembly, File, Kind, Thread};
use rustc_hash::FxHashMap;

use super::files::History;
use super::{branch, ledger, tokens};
use crate::genai::{self, checkpoint, prompt_log};
use crate::kit::output::Outputs;

pub(super) fn assemble<'a>(group: &str, files: &[File<'a>], outputs: &Outputs<'a>) -> Assembly<'a> {
    let mut assembly = Assembly::default();
    let mut chat = Thread::new(group, Kind::Chat);
    let (mut tree, mut logs) = (None, Vec::new());
    let (mut subagents, mut names, mut metas) = (Vec::new(), Vec::new(), FxHashMap::default());
    for file in files {
        if let Some(rejection) = genai::unreadable(file) {
            assembly.rejections.push(rejection);
            continue;
        }
        match History::at(file.path) {
            Ok(History::Chat { .. }) => match branch::read(&mut chat, file, outputs) {
                Ok(()) => tree = Some(file),
                Err(rejection) => assembly.rejections.push(rejection),
            },
            Ok(History::Journal { agent, .. }) => {
                let mut thread = subagent(group, agent, file);
                match branch::read(&mut thread, file, outputs) {
                    Ok(()) if has_content(&thread) => {
                        subagents.push(thread);
                        names.push(agent);
                    }
                    outcome => assembly.rejections.extend(outcome.err()),
                }
            }
            Ok(History::JournalMeta { agent, .. }) => drop(metas.insert(agent, file)),
            Ok(History::Ledger) => assembly.ledger = ledger::last(file),
            Ok(History::SingleFileChat) => genai::append(&mut chat, file, outputs),
            Ok(History::Checkpoint { tag, .. }) => {
                assembly.threads.extend(checkpoint::thread(group, tag, file, outputs));
            }
            Ok(History::PromptLog) => logs.push(*file),
            Ok(History::Output { .. }) | Err(_) => {}
        }
    }

    let callers = callers(&chat, &subagents);
    for (thread, name) in subagents.iter_mut().zip(names) {
        link(group, thread, metas.get(name).copied(), &callers);
    }
    if let Some(file) = tree {
        let mut sessions = file.records.iter().flat_map(|record| record.sessions());
        chat.forked_from = sessions.find_map(|session| session.forked_from.clone());
        tokens::add_telemetry(file, &mut chat, &mut subagents);
    }
    if has_content(&chat) {
        assembly.threads.push(chat);
    } else if let Some(mut thread) = prompt_log::thread(group, &logs) {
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
