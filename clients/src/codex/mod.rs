//! Codex CLI: a log of model items and interface events for each thread, in several generations of format.
//!
//! A group is named by its thread's id, and holds that thread's rollouts, titles and prompt-log entries.

mod assembly;
mod events;
mod files;
mod history;
mod limits;
mod line;
mod logs;
mod messages;
mod output;
mod patch;
mod records;
#[cfg(test)]
mod tests;
mod tools;
mod turns;
mod usage;

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("codex"),
    name: "Codex",
    parser_version: 4,
    injected: &messages::INJECTED,
    locations: &[
        Location::new(".codex", &[Move::Variable("CODEX_HOME")]),
        Location::new("Library/Developer/Xcode/CodingAssistant/codex", &[]).on(Os::MacOs).aside(),
    ],
    resume: Some("codex resume "),
    files: &[
        Rule::lines(&["sessions/**", "archived_sessions/**"], Group::Header, line::parse)
            .only_if(|place| files::rollout_stem(place.path).is_some() && !place.path.ends_with(".json"))
            .refined_by(files::identify),
        Rule::document(&["sessions/rollout-*.json"], Group::Header, line::parse).split_by(line::split),
        Rule::lines(&[files::PROMPT_LOG], Group::PerRecord, logs::prompt),
        Rule::lines(&[files::TITLES], Group::PerRecord, logs::title),
        Rule::document(&["external_agent_session_imports.json"], Group::PerRecord, logs::import)
            .split_by(logs::split_imports),
        Rule::skip(
            Skip::SECRET,
            &["auth.json", "config.toml", "shell_snapshots", ".credentials.json", ".env"],
        ),
        Rule::skip(Skip::RUNTIME, &["log", "skills", "tmp", ".tmp", "thread-writer-locks", "*.sqlite*"]),
        Rule::skip(Skip::RUNTIME, &["memories/.git"]),
        Rule::notes(&["memories/**.md"]),
        Rule::notes(&["plans/*.md"]).naming_no_session(),
    ],
    related: history::groups_needed,
    shape: Shape::Own(assembly::assemble),
    ..Profile::USUAL
};
