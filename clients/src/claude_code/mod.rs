//! Claude Code: a tree of records for each session, with subagents and side files around it.
//!
//! A session's group is named by its id, and holds its transcript, prompt-log entries and side files.
//! Each subagent file and each long paste is a group of its own.

mod assembly;
mod branch;
mod cleanup;
mod context;
mod line;
mod messages;
mod paths;
mod records;
mod side_files;
mod summaries;
#[cfg(test)]
mod tests;
mod tools;
mod turns;
mod usage;

pub(crate) use self::line::{follow_on, of_agent as line};
pub(crate) use self::records::Part;
pub(crate) use self::tools::announced_spill;
pub(crate) use self::turns::fill_alone as fill;
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("claude-code"),
    name: "Claude Code",
    parser_version: 5,
    injected: &messages::INJECTED,
    locations: &[
        Location::new(".claude", &[Move::Variable("CLAUDE_CONFIG_DIR")]),
        Location::new(".config/claude", &[Move::Below("XDG_CONFIG_HOME", "claude")]).aside(),
        Location::new("Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig", &[]).on(Os::MacOs).aside(),
    ],
    in_projects: None,
    has_projects: true,
    has_times: true,
    export: None,
    wrote: None,
    owns: Profile::USUAL.owns,
    formerly: None,
    resume: Some("claude --resume "),
    prompt_logs: None,
    retention: Some(cleanup::RETENTION),
    project_folders: &[ProjectFolder("projects/", projects::dashed_and_cut)],
    files: &[
        Rule::skip(Skip::SECRET, &[".credentials.json", "settings*", ".claude.json*", "backups", "daemon"]),
        Rule::skip(Skip::SECRET, &["shell-snapshots", "session-env", "sessions", "ide"]),
        Rule::skip(Skip::PROJECT_FILES, &["file-history"]),
        Rule::skip(Skip::RUNTIME, &["tasks/*/.*"]),
        Rule::notes(&["plans/**.md"]).naming_no_session(),
        Rule::notes(&["projects/*/memory/**.md", "agent-memory/**.md", "workflows/*.js"]),
        Rule::notes(&["todos/{parent}-agent-*.json", "todos/{parent}.json", "tasks/{parent}/*.json"]),
        Rule::notes(&["projects/*/{parent}/workflows/**", "projects/*/{parent}/session-memory/*.md"]),
        Rule::skip(Skip::RUNTIME, &["debug", "plugins", "cache", "statsig", "telemetry"]),
        Rule::skip(Skip::RUNTIME, &["projects/*/sessions-index.json"]),
        Rule::lines(paths::AGENTS_BESIDE, Group::Header, line::of_agent_beside).named("agent-{agent}.jsonl"),
        Rule::lines(paths::TRANSCRIPTS, Group::SESSION, line::of_transcript).named("{session}.jsonl"),
        Rule::lines(paths::AGENTS, AGENT, line::of_agent).named("agent-{agent}.jsonl"),
        Rule::document(paths::AGENT_NOTES, AGENT, side_files::agent_note),
        Rule::lines(paths::MODEL_CALLS, Group::SESSION, line::of_model_calls),
        Rule::document(paths::TITLES, Group::SESSION, side_files::title),
        Rule::text(paths::SPILLS, Group::SESSION, side_files::spill),
        Rule::opaque(&["projects/*/{session}/tool-results/{rest..}"], Group::SESSION)
            .named("tool-results/{rest}"),
        Rule::opaque(&["projects/*/{session}/subagents/{rest..}"], Group::SESSION).named("subagents/{rest}"),
        Rule::lines(paths::PROMPT_LOG, Group::PerRecord, side_files::prompt_log_entry),
        Rule::text(paths::PASTES, Group::Named("{path}"), side_files::paste).naming_no_session(),
    ],
    related,
    parent_group: |_, group| paths::session_of(group),
    shape: Shape::Own(assembly::assemble),
};
const AGENT: Group = Group::Named("{session}/agent-{agent}");

fn related(group: &str, files: &[File<'_>]) -> Vec<String> {
    let mut groups = side_files::groups_named_in(group, files);
    groups.extend(summaries::wanted(files));
    groups
}
