//! Kiro's terminal and editor, and Amazon Q before them. A group is a session, in one of four generations of files.

mod database;
mod early_editor;
mod messages;
mod terminal;
#[cfg(test)]
mod tests;
mod tools;

use annals_model::thread::{Kind, Thread};

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("kiro"),
    name: "Kiro",
    parser_version: 3,
    injected: &messages::INJECTED,
    locations: &[
        Location::new(".kiro", &[Move::Variable("KIRO_HOME")]),
        Location::new(".local/share/kiro-cli", &[Move::Below("XDG_DATA_HOME", "kiro-cli")]).on(Os::Linux),
        Location::new(".local/share/amazon-q", &[Move::Below("XDG_DATA_HOME", "amazon-q")]).on(Os::Linux),
        Location::new(
            ".config/Kiro/User/globalStorage/kiro.kiroagent",
            &[Move::Below("XDG_CONFIG_HOME", OF_EDITOR)],
        )
        .on(Os::Linux),
        Location::new("Library/Application Support/kiro-cli", &[]).on(Os::MacOs),
        Location::new("Library/Application Support/amazon-q", &[]).on(Os::MacOs),
        Location::new("Library/Application Support/Kiro/User/globalStorage/kiro.kiroagent", &[])
            .on(Os::MacOs),
        Location::new("AppData/Local/kiro-cli", &[Move::Below("LOCALAPPDATA", "kiro-cli")]).on(Os::Windows),
        Location::new(
            "AppData/Roaming/Kiro/User/globalStorage/kiro.kiroagent",
            &[Move::Below("APPDATA", OF_EDITOR)],
        )
        .on(Os::Windows),
    ],
    has_times: false,
    resume: Some("kiro-cli chat --resume-id "),
    files: &[
        Rule::skip(
            Skip::SECRET,
            &["settings*", "agents", "powers", "secrets.json", "config.json", "profile.json"],
        ),
        Rule::skip(
            Skip::RUNTIME,
            &["extensions", "logs", "index", "dev_data", "skills", "steering", "session-index"],
        ),
        Rule::lines(terminal::LOGS, Group::SESSION, terminal::entry),
        Rule::document(&["sessions/cli/{session}.json"], Group::SESSION, terminal::state),
        Rule::opaque(&["sessions/cli/{session}.history"], Group::SESSION),
        Rule::notes(&["sessions/cli/{parent}/tasks/*.json"]),
        Rule::lines(messages::LOGS, Group::SESSION, messages::line),
        Rule::lines(messages::SUBAGENTS, Group::SESSION, messages::line),
        Rule::document(&["sessions/*/{session}/session.json"], Group::SESSION, messages::session),
        Rule::text(messages::OUTPUTS, Group::SESSION, messages::saved_output),
        Rule::lines(database::PATHS, Group::PerRecord, database::row)
            .encoded(Encoding::Rows(&database::HISTORY)),
        Rule::skip(Skip::RUNTIME, &["workspace-sessions/*/sessions.json"]),
        Rule::document(early_editor::SESSIONS, Group::SESSION, early_editor::session)
            .scrubbed(|it| scrub::emptied(it, &["config", "completionOptions"])),
        Rule::document(early_editor::EXECUTIONS, Group::Header, early_editor::execution),
        Rule::document(early_editor::REQUESTS, Group::Header, early_editor::request).naming_no_session(),
        Rule::skip(Skip::PROJECT_FILES, &["sessions/*/*/snapshots"]),
        Rule::skip(Skip::RUNTIME, &["**.lock", "**.lease", "**.cursor"]),
    ],
    related: output::groups_linked,
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const OF_EDITOR: &str = "Kiro/User/globalStorage/kiro.kiroagent";

/// An upgrade copies a session into the newer form, which is then the one that goes on.
fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    let at = |paths| Vec::from_iter(files.iter().filter(|file| Place::of(paths, file.path).is_some()));
    let records = || files.iter().flat_map(|file| file.records);
    let mut thread = Thread::new(group, Kind::Chat);
    thread.describe(records());
    shape::relate(&mut thread, records());
    let outputs = output::Outputs::of(at(messages::OUTPUTS).into_iter());
    if let Some(log) = at(messages::LOGS).first().or(at(terminal::LOGS).first()) {
        messages::fill(&mut thread, log, &outputs);
    }
    if thread.turns.is_empty() {
        database::fill(&mut thread, &at(database::PATHS));
        early_editor::fill(&mut thread, &at(early_editor::SESSIONS), at(early_editor::EXECUTIONS), related);
    }
    let subagents = Vec::from_iter(at(messages::SUBAGENTS).into_iter().filter_map(|file| {
        let agent = Place::of(messages::SUBAGENTS, file.path)?.get("agent")?;
        let (parent, project) = (Some(group.to_owned()), thread.project.clone());
        let mut subagent = Thread { parent, project, ..Thread::new(agent, Kind::Subagent) };
        messages::fill(&mut subagent, file, &outputs);
        Some(subagent)
    }));
    turns::assembly(std::iter::once(thread).chain(subagents))
}
