//! Qwen Code. A group is a session: its chat, its subagents' journals, and its lines in the shared logs.

mod branch;
mod export;
mod ledger;
mod paths;
mod record;
mod session;
mod system;
#[cfg(test)]
mod tests;
mod tokens;

use crate::genai::{self, message};
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("qwen-code"),
    name: "Qwen Code",
    parser_version: 5,
    injected: &crate::genai::INJECTED,
    locations: &[
        Location::new(".qwen", &[Move::Variable("QWEN_HOME"), Move::DotEnv("QWEN_HOME")]),
        // Older releases take no folder from a `.env`.
        Location::new(".qwen", &[Move::Variable("QWEN_HOME")]).aside(),
        // The usage ledger stays in the main folder.
        Location::part(
            ".qwen",
            &[
                Move::Variable("QWEN_RUNTIME_DIR"),
                Move::DotEnv("QWEN_RUNTIME_DIR"),
                Move::Setting("/advanced/runtimeOutputDir"),
            ],
        )
        .also_set_in(".qwen"),
    ],
    resume: Some("qwen --resume "),
    project_folders: &[ProjectFolder("projects/", projects::dashed), ProjectFolder("tmp/", projects::sha256)],
    files: &[
        // A name with a further dot is a chat's side file, such as the daemon's queue.
        Rule::lines(paths::CHATS, Group::SESSION, record::of_chat)
            .only_if(|it| it.get("session").is_some_and(|id| !id.contains('.'))),
        Rule::lines(paths::JOURNALS, Group::SESSION, record::of_journal),
        Rule::document(paths::JOURNAL_NOTES, Group::SESSION, record::journal_note),
        Rule::lines(paths::LEDGER, Group::PerRecord, ledger::parse),
        Rule::document(paths::SINGLE_FILE_CHATS, Group::Header, message::parse).split_by(message::split),
        // A session that changes directory has entries in two logs, which are not versions of each other.
        genai::PROMPT_LOGS.named("{path}"),
        genai::CHECKPOINTS,
        export::DOCUMENTS,
        export::LINES,
        Rule::text(&["tmp/*/{name}.output"], Group::Named("output:{name}.output"), saved_output)
            .naming_no_session(),
        Rule::text(&["tmp/*/tool-results/*.txt"], Group::Header, saved_output).naming_no_session(),
        genai::SECRETS,
        Rule::skip(Skip::SECRET, &["installation_id"]),
        Rule::skip(Skip::RUNTIME, BESIDE_CHATS),
        Rule::skip(Skip::RUNTIME, &["**.lock", "**.tmp", "**.bak", "**.jsonl.stream", "debug", "extension*"]),
        Rule::skip(
            Skip::RUNTIME,
            &["tmp/*/background-shells", "tmp/*/shell_history", "tmp/*/input_history.json"],
        ),
        Rule::skip(Skip::PROJECT_FILES, &["file-history"]),
        Rule::notes(&["plans/{parent}.md", "todos/{parent}.json"]),
        Rule::notes(&["memories/**.md", "projects/*/memory/**.md", "workflows/*.js"]),
        Rule::notes(&["projects/*/workflows/**", "tasks/*/*.json"]).naming_no_session(),
        Rule::skip(Skip::RUNTIME, &["projects/*/*.json", "projects/*/memory/**.json", "memories/**.json"]),
    ],
    export: Some(export::EXPORT),
    owns,
    related: |_, files| output::wanted(files).map(output::group).collect(),
    shape: Shape::Own(session::assemble),
    ..Profile::USUAL
};
const BESIDE_CHATS: &[&str] = &[
    "projects/*/chats/**.ledger.jsonl",
    "projects/*/chats/**.archive-generation",
    "projects/*/chats/*.*.json",
    "projects/*/chats/archive/*.*.json",
];

/// Free text has no start to be known by, so its path must have a project's path or hash, or a session's id.
fn owns(path: &str, start: &str) -> bool {
    let is_hex = |text: &str, length: usize| {
        text.len() == length && text.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
    };
    let parts: Vec<&str> = path.split('/').collect();
    match parts[..] {
        ["projects", _, "chats" | "subagents", ..] | ["usage_record.jsonl"] if path.ends_with(".jsonl") => {
            start.contains("\"sessionId\"")
        }
        ["projects", project, ..] => project.starts_with('-') || project.get(1..3) == Some("--"),
        ["tmp", project, ..] => is_hex(project, 64),
        ["plans" | "todos", name] => name.split_once('.').is_some_and(|(session, _)| is_hex(session, 36)),
        _ => false,
    }
}

/// A long output in full.
fn saved_output(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    let name = place.get("name").map_or_else(|| output::hash_of(text), |name| format!("{name}.output"));
    out.group = Some(output::group(&name));
    output::parse(&name, text, out);
    Ok(())
}
