//! JetBrains' Junie. A group is a session: a log of what its screen showed, in which each step is written again as it goes on.

mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use annals_model::event::Record;
use annals_model::thread::{Kind, Piece, Thread, Turn};
use rustc_hash::FxHashMap;

use self::steps::Step;
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("junie"),
    name: "Junie",
    locations: &[Location::new(".junie", &[Move::Variable("JUNIE_HOME")])],
    resume: Some("junie --resume --session-id="),
    files: &[
        Rule::skip(Skip::SECRET, &["*credentials*", "*.json", "mcp", "models", "sessions/*/state.json"]),
        // The log holds the shell's whole environment, and snapshots of the agent's state.
        Rule::lines(&["sessions/{session}/events.jsonl"], Group::SESSION, event)
            .scrubbed(|it| scrub::emptied_in_lines(it, &["env", "blob"])),
        Rule::document(&["sessions/{session}/summary.json"], Group::SESSION, summary),
        Rule::lines(&["sessions/index.jsonl"], Group::PerRecord, summary),
        Rule::skip(Skip::RUNTIME, &["logs", "misc", "processes", "skills", "sessions/*/task-*", "**.lock"]),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};

records! { "camelCase";
    struct Event { kind, timestamp_ms, prompt, presentable_prompt, entries: Answer, name, text, details, event: OfAgent }
    struct Answer { question, answer }
    struct OfAgent { agent_event: Step }
    struct Summary { session_id, project_dir, task_name, created_at }
}

fn summary(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let summary: Summary<'_> = serde_json::from_str(record)?;
    (out.group, out.record.time) = (summary.session_id.string(), summary.created_at.time());
    out.project(summary.project_dir.string());
    summary.task_name.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Generated));
    Ok(())
}

fn event(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let event: Event<'_> = serde_json::from_str(line)?;
    out.record.time = event.timestamp_ms.time();
    if let Some(step) = event.event.object().and_then(|it| it.agent_event.object()) {
        step.read(out);
        return Ok(());
    }
    match event.kind.as_str() {
        "UserPromptEvent" | "UserResponseEvent" => {
            out.add(Role::User, event.presentable_prompt.string().or(event.prompt.string()).map(Block::text));
        }
        "UserAsyncResponseEvent" => {
            for entry in event.entries.objects() {
                out.add(Role::Context, entry.question.string().map(Block::text));
                out.add(Role::User, entry.answer.string().map(Block::text));
            }
        }
        "SystemMessageEvent" => {
            out.add(
                Role::Context,
                [event.text, event.details].into_iter().filter_map(Loose::string).map(Block::text),
            );
        }
        "SessionTitleSetEvent" => {
            event.name.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Chosen))
        }
        kind @ ("TaskState" | "CancelAgentEvent") => out.state(StateKind::TurnOutcome, kind, None),
        kind @ ("TaskStartedEvent" | "UserMessagesCommittedToHistory") => {
            out.state(StateKind::Other, kind, None)
        }
        kind => out.state(StateKind::Unknown, kind, None),
    }
    Ok(())
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let (logs, summaries): (Vec<&File<'a>>, Vec<_>) =
        files.iter().partition(|it| it.path.ends_with("/events.jsonl"));
    let Some(log) = logs.first() else { return Assembly::default() };
    let mut by_agent = BTreeMap::<_, Vec<_>>::new();
    log.records.iter().for_each(|record| by_agent.entry(turns::agent_of(record)).or_default().push(record));
    let thread = |(agent, records): (Option<&str>, Vec<&'a Record>)| {
        let mut thread = Thread::new(group, Kind::Chat);
        thread.describe(summaries.iter().flat_map(|file| file.records).chain(records.iter().copied()));
        if let Some(agent) = agent {
            let (identity, parent) = (format!("{group}/{agent}"), Some(group.to_owned()));
            thread =
                Thread { identity, parent, project: thread.project, ..Thread::new(agent, Kind::Subagent) };
        }
        for record in &records {
            thread.responses.extend(record.responses().map(|it| turns::counted(record, it)));
            for link in record.links() {
                if let Link::Spawn { call, agent } = link {
                    thread.spawned.push((*call, format!("{group}/{agent}")));
                }
            }
        }
        thread.turns = last_versions(log, &records);
        turns::join_replies(&mut thread.turns);
        thread
    };
    turns::assembly(by_agent.into_iter().map(thread))
}

/// Each step as it was last written, in the place where it was first.
fn last_versions<'a>(log: &File<'a>, records: &[&'a Record]) -> Vec<Turn<'a>> {
    let mut steps: Vec<Vec<Piece<'a>>> = Vec::new();
    let (mut places, mut last_prompt) = (FxHashMap::<Key, usize>::default(), 0);
    for record in records {
        let pieces = Vec::from_iter(record.messages().map(|it| Piece::new(log, record, it)));
        let Some(first) = pieces.first().map(|it| it.message) else { continue };
        let is_call = |piece: &Piece<'_>| piece.message.calls().next().is_some();
        // A plan that is revised after an answer keeps its id.
        let is_same = |at: &usize| {
            *at >= last_prompt || is_call(&pieces[0]) || steps[*at][0].message.digest == first.digest
        };
        match record.id.and_then(|id| places.get(&id).copied()).filter(is_same) {
            Some(at) => {
                // An update may leave out what was asked for.
                let kept = usize::from(first.size == 0);
                if !is_call(&pieces[0]) && first.digest == steps[at][0].message.digest {
                    continue;
                }
                steps[at].truncate(kept);
                steps[at].extend(&pieces[kept..]);
            }
            None => {
                places.extend(record.id.map(|id| (id, steps.len())));
                last_prompt = if first.role == Role::User { steps.len() } else { last_prompt };
                steps.push(pieces);
            }
        }
    }
    steps.into_iter().flatten().map(Turn::new).collect()
}
