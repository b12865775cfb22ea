//! MiMo Code, a fork of OpenCode. Its subagents write into their parent's session.

use std::collections::BTreeSet;

use annals_model::event::Record;
use annals_model::thread::{Kind, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kit::*;
use crate::opencode;

const IN_HOME: &str = ".local/share/mimocode";
pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("mimo-code"),
    name: "MiMo Code",
    locations: &[
        Location::new(
            IN_HOME,
            &[Move::Below("MIMOCODE_HOME", "data"), Move::Below("XDG_DATA_HOME", "mimocode")],
        ),
        Location::part(IN_HOME, &[Move::File("MIMOCODE_DB")]),
    ],
    resume: Some("mimo --session "),
    files: joined![
        opencode::PROFILE.files,
        &[Rule::skip(Skip::RUNTIME, &["builtin_skills", "compose", "installation_id", "worktree"])],
        &[Rule::notes(&["memory/sessions/{parent}/**.md", "memory/**.md"])],
    ],
    shape: Shape::Own(assemble),
    ..opencode::PROFILE
};

fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    let records = || files.iter().flat_map(|file| file.records);
    let agent_of_message = |record: &'a Record| {
        let agent =
            record.links().find_map(|it| if let Link::Agent(agent) = it { agent.as_deref() } else { None });
        record.id.zip(agent)
    };
    let agents: FxHashMap<_, _> = records().filter_map(agent_of_message).collect();
    let agent_of = |record: &Record| agents.get(&record.parent.or(record.id)?).copied();
    let thread = |identity: &str, agent| {
        let is_own = |record: &Record| record.id == Some(Key::of(group)) || agent_of(record) == agent;
        let mut own = Vec::new();
        for file in files {
            let runs = file.records.chunk_by(|a, b| is_own(a) == is_own(b)).filter(|run| is_own(&run[0]));
            own.extend(runs.map(|records| File { records, ..*file }));
        }
        opencode::assemble(identity, &own, related).threads.pop()
    };

    let Some(mut main) = thread(group, None) else { return Assembly::default() };
    leave_imported_uncounted(&mut main, records());
    let subagent = |agent| {
        let own = thread(&format!("{group}/{agent}"), Some(agent))?;
        Some(Thread { kind: Kind::Subagent, parent: Some(group.to_owned()), title: None, ..own })
    };
    let subagents: Vec<_> =
        agents.values().copied().collect::<BTreeSet<_>>().into_iter().filter_map(subagent).collect();
    turns::assembly([main].into_iter().chain(subagents))
}

/// It copies the sessions of Claude Code, Codex and OpenCode with their tokens, which count there.
fn leave_imported_uncounted<'a>(thread: &mut Thread<'a>, records: impl Iterator<Item = &'a Record> + Clone) {
    let links = records.clone().filter(|record| record.is_imported()).flat_map(Record::links);
    let messages: FxHashSet<_> =
        links.filter_map(|it| if let Link::PartOf(id) = it { Some(*id) } else { None }).collect();
    let is_imported = |record: &Record| record.parent.or(record.id).is_some_and(|id| messages.contains(&id));
    let responses = records.filter(|record| is_imported(record)).flat_map(Record::responses);
    let responses: FxHashSet<_> = responses.filter_map(|response| response.key).collect();
    thread.mark_imported(is_imported);
    thread.responses.retain(|counted| !responses.contains(&counted.key));
}
