//! GitHub Copilot CLI: a file of events for each session, subagents included, and a usage ledger in SQLite.

mod assemble;
mod events;
mod ledger;
mod tools;
mod usage;

use serde::Deserialize;

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("copilot-cli"),
    name: "Copilot CLI",
    parser_version: 4,
    injected: &events::INJECTED,
    locations: &[Location::new(".copilot", &[Move::Variable("COPILOT_HOME")])],
    resume: Some("copilot --resume="),
    files: &[
        Rule::lines(EVENTS, Group::SESSION, events::parse).named("{session}/events.jsonl"),
        Rule::text(&["session-state/{session}/workspace.yaml"], Group::SESSION, workspace),
        Rule::opaque(&["session-state/{session}/checkpoints/*.md"], Group::SESSION),
        Rule::notes(&["session-state/{parent}/plan.md", "session-state/{parent}/research/*.md"]),
        Rule::lines(&["session-store.db"], Group::PerRecord, ledger::parse)
            .encoded(Encoding::Rows(&ledger::HISTORY)),
        Rule::skip(Skip::SECRET, &["config.json", "mcp-config.json", "mcp-oauth-config"]),
        Rule::skip(Skip::RUNTIME, &["logs", "pkg", "**.lock", "**/session.db*", "**/rewind-file-snapshots"]),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const EVENTS: &[&str] = &["session-state/{session}/events.jsonl", "session-state/{session}.jsonl"];

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let named = |ending| files.iter().filter(move |file| file.path.ends_with(ending));
    let records = |ending| named(ending).flat_map(|file| file.records);
    let is_own =
        |file: &File<'_>| Place::of(EVENTS, file.path).and_then(|it| it.get("session")) == Some(group);
    let mut events = Reunited::of(named(".jsonl").copied().collect(), is_own);
    events.iter_mut().for_each(|events| tree::parents_first(&mut events.records));
    let threads = events.map_or_else(Vec::new, |events| assemble::threads(group, &events, records(".yaml")));
    Assembly { threads, ledger: ledger::sum(records(".db")), rejections: Vec::new() }
}

#[derive(Deserialize)]
struct Workspace {
    cwd: Option<String>,
    git_root: Option<String>,
    branch: Option<String>,
    name: Option<String>,
    summary: Option<String>,
}

fn workspace(_: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Workspace { cwd, git_root, branch, name, summary } =
        serde_norway::from_str(text).map_err(|_| Damage("not a YAML mapping of texts".to_owned()))?;
    out.session(Session { project: cwd, repository: git_root, branch, ..Session::default() });
    if let Some(title) = name.into_iter().chain(summary).find(|title| events::INJECTED.title(title).is_some())
    {
        out.title(title, TitleOrigin::Generated);
    }
    Ok(())
}
