//! Kimi Code, and the Python CLI before it. A group is a session, with a log for each of its agents.

mod assemble;
mod history;
mod legacy;
mod message;
mod state;
#[cfg(test)]
mod tests;
mod wire;

use crate::blobs;
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("kimi-code"),
    name: "Kimi Code",
    parser_version: 5,
    injected: &message::INJECTED,
    locations: &[
        Location::new(".kimi-code", &[Move::Variable("KIMI_CODE_HOME")]),
        Location::new(".kimi", &[Move::Variable("KIMI_SHARE_DIR")]),
    ],
    resume: Some("kimi --session "),
    project_folders: &[ProjectFolder("sessions/", projects::md5)],
    files: &[
        Rule::skip(Skip::SECRET, &["config.*", "credentials", "mcp.json", "mcp-oauth"]),
        Rule::skip(
            Skip::RUNTIME,
            &["sessions/.*", "**/file-history", "sessions/*/*/logs", "sessions/*/*/notify", "**.lock"],
        ),
        Rule::lines(WIRE, Group::SESSION, wire::parse).named("agents/{agent}").refined_by(with_its_original),
        Rule::lines(OLD_WIRE, Group::SESSION, legacy::event).named("wire/{agent}"),
        Rule::lines(OLD_CONTEXT, Group::SESSION, legacy::context).named("context/{agent}"),
        Rule::lines(COMPACTED, Group::SESSION, legacy::context).named("context/{agent}/{number}"),
        Rule::document(&["sessions/*/{session}/state.json"], Group::SESSION, state::session)
            .named("{path}")
            .refined_by(with_its_original),
        Rule::lines(&["session_index.jsonl"], Group::PerRecord, state::indexed),
        Rule::lines(history::PATHS, Group::PerRecord, history::entry),
        Rule::document(&["kimi.json"], Group::PerRecord, state::folder).split_by(state::folders),
        Rule::notes(&[
            "sessions/*/ses_{parent}/agents/*/plans/*.md",
            "sessions/*/{parent}/agents/*/plans/*.md",
        ]),
        Rule::notes(&["plans/*.md"]).naming_no_session(),
        Rule::binary(BLOBS, Group::SESSION, blobs::parse)
            .named("{agent}/{rest}")
            .refined_by(with_its_original),
        Rule::text(OUTPUTS, Group::SESSION, message::saved_output)
            .named("{agent}/{rest}")
            .refined_by(with_its_original),
        Rule::opaque(SIDE_FILES, Group::SESSION).named("{agent}/{rest}").refined_by(with_its_original),
        Rule::skip(Skip::RUNTIME, &["logs", "bin", "telemetry", "database", "updates", "file-history"]),
        Rule::skip(Skip::RUNTIME, &["*.json", "*.toml", "*.txt", ".*", "device_id", "plugins", "skills"]),
    ],
    prompt_logs: Some(history::logs),
    related: state::folder_groups,
    shape: Shape::Own(assemble::session),
    ..Profile::USUAL
};
const WIRE: &[&str] = &["sessions/*/{session}/agents/{agent}/wire.jsonl"];
const OLD_WIRE: &[&str] =
    &["sessions/*/{session}/wire.jsonl", "sessions/*/{session}/subagents/{agent}/wire.jsonl"];
const OLD_CONTEXT: &[&str] = &[
    "sessions/*/{session}/context.jsonl",
    "sessions/*/{session}/subagents/{agent}/context.jsonl",
    "sessions/*/{session}.jsonl",
];
/// Contexts that were set aside, and those of the first subagents.
const COMPACTED: &[&str] = &[
    "sessions/*/{session}/context_{number}.jsonl",
    "sessions/*/{session}/subagents/{agent}/context_{number}.jsonl",
];
const BLOBS: &[&str] = &["sessions/*/{session}/agents/{agent}/blobs/{rest}"];
const OUTPUTS: &[&str] = &[
    "sessions/*/{session}/agents/{agent}/tool-results/{rest}",
    "sessions/*/{session}/agents/{agent}/tasks/{rest}/output.log",
    "sessions/*/{session}/tasks/{rest}/output.log",
];
const SIDE_FILES: &[&str] = &["sessions/*/{session}/subagents/{agent}/{rest}"];

/// Migration copies the Python CLI's session `ID` to `ses_ID`, and both are one conversation.
fn original(session: &str) -> &str {
    session.strip_prefix("ses_").unwrap_or(session)
}

fn with_its_original(_: &str, mut kind: FileKind) -> FileKind {
    if let Grouping::Path(session) = &kind.grouping {
        kind.grouping = Grouping::Path(original(session).to_owned());
    }
    kind
}
