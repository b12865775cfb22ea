//! Grok Build: a folder for each session, whose record is a log of the updates that it streamed.

mod assemble;
mod side;
#[cfg(test)]
mod tests;
mod update;

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("grok-build"),
    name: "Grok Build",
    parser_version: 3,
    injected: &INJECTED,
    locations: &[Location::new(".grok", &[Move::Variable("GROK_HOME")])],
    resume: Some("grok --resume "),
    files: &[
        Rule::skip(Skip::SECRET, &["auth.json*", "mcp_credentials.json*", "*.toml", "user-settings.json"]),
        Rule::lines(&["sessions/{folder}/{session}/updates.jsonl"], Group::SESSION, update::parse),
        Rule::lines(&["sessions/{folder}/{session}/chat_history.jsonl"], Group::SESSION, side::sent),
        Rule::document(&["sessions/*/{session}/summary.json"], Group::SESSION, side::summary),
        Rule::document(
            &["sessions/*/{parent}/subagents/{session}/meta.json"],
            Group::SESSION,
            side::subagent,
        ),
        Rule::lines(&["sessions/*/prompt_history.jsonl"], Group::PerRecord, side::prompt).named("{path}"),
        Rule::notes(&["sessions/*/{parent}/plan.md", "sessions/*/{parent}/plan.json", "memory/**.md"]),
        Rule::text(side::TERMINALS, Group::SESSION, side::terminal).named("{path}"),
        Rule::binary(MEDIA, Group::SESSION, images::parse).only_if(images::is_image).named("{path}"),
        Rule::opaque(MEDIA, Group::SESSION).named("{path}"),
        Rule::opaque(SIDE_FILES, Group::SESSION).named("{path}"),
        Rule::skip(
            Skip::RUNTIME,
            &["sessions/*/*/*", "sessions/*/.cwd", "sessions/*.sqlite*", "*.*", "agent_id"],
        ),
        Rule::skip(
            Skip::RUNTIME,
            &["bin", "docs", "logs", "downloads", "installed-plugins", "skills", "worktrees"],
        ),
    ],
    related: assemble::subagents,
    shape: Shape::Own(assemble::session),
    ..Profile::USUAL
};
const SIDE_FILES: &[&str] = &[
    "sessions/*/{session}/usage.json",
    "sessions/*/{session}/btw_history.jsonl",
    "sessions/*/{session}/compaction_checkpoints/*",
];
const MEDIA: &[&str] = &["sessions/*/{session}/images/*", "sessions/*/{session}/assets/*"];
const INJECTED: Injected = Injected {
    tags: &["system-reminder", "system_reminder", "skill_information"],
    openings: &["<user_info>"],
    typed: &[("<user_query>", "</user_query>")],
    ..Injected::NONE
};
/// Its own tools, and those that it has for models of other makers.
const TOOLS: Tools = Tools {
    read: &["read_file", "read", "Read"],
    edit: &["search_replace", "edit", "hashline_edit", "apply_patch", "StrReplace"],
    write: &["write", "Write"],
    shell: &["run_terminal_command", "run_terminal_cmd", "bash", "get_command_or_subagent_output", "Shell"],
    subagent: &["spawn_subagent", "task", "Task"],
    path: &["file_path", "target_file", "path"],
    old: &["old_string"],
    new: &["new_string", "content", "contents"],
    patch: &["patch", "input"],
    ..Tools::NONE
};

/// The working directory that a folder's name spells. A long one has a hash in its place.
fn project(place: Place<'_>) -> Option<String> {
    let path = percent_encoding::percent_decode_str(place.get("folder")?).decode_utf8().ok()?;
    annals_model::path::is_absolute(&path).then(|| path.into_owned())
}
