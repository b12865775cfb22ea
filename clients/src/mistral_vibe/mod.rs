//! Mistral Vibe. A group is a session's folder, in the older format or in the unified one.

mod logged;
#[cfg(test)]
mod tests;
mod tools;
mod unified;

use crate::kit::*;

/// The folder of a subagent, which lies in its parent's, or of a session.
macro_rules! in_logged {
    ($rest:literal) => {
        &[
            concat!("logs/session/{parent}/agents/{session}/", $rest),
            concat!("logs/session/{session}/", $rest),
        ]
    };
}

macro_rules! in_unified {
    ($($rest:literal),*) => { &[$(concat!("logs/session/unified/{session}/", $rest)),*] };
}

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("mistral-vibe"),
    name: "Mistral Vibe",
    parser_version: 4,
    locations: &[Location::new(".vibe", &[Move::Variable("VIBE_HOME")])],
    has_times: false,
    resume: Some("vibe --resume "),
    files: &[
        Rule::skip(Skip::SECRET, &[".env", "*.toml"]),
        Rule::skip(Skip::RUNTIME, &["logs/session/plugins", "logs/session/active", "logs/session/.*"]),
        Rule::skip(Skip::RUNTIME, &["logs/session/unified/.*", "logs/*.log*", "*.json", "vibehistory"]),
        Rule::lines(in_unified!("journal/*.jsonl"), Group::SESSION, unified::change),
        Rule::document(in_unified!("chunks/*.json"), Group::SESSION, unified::item)
            .split_by(unified::split_chunk),
        Rule::document(in_unified!("generations/*/projection-state.json"), Group::SESSION, unified::item)
            .split_by(unified::split_projection)
            .named("{path}"),
        Rule::document(
            in_unified!("generations/*/manifest.json", "generations/*/runtime-state.json"),
            Group::SESSION,
            unified::state,
        )
        .named("{path}"),
        Rule::document(in_unified!("meta.json"), Group::SESSION, logged::meta)
            .scrubbed(logged::without_settings),
        Rule::binary(in_unified!("attachments/*"), Group::SESSION, images::parse)
            .only_if(images::is_image)
            .named("{path}"),
        Rule::opaque(
            in_unified!("CURRENT", "scheduled-loops.json", "generations/*/*.json", "attachments/*"),
            Group::SESSION,
        )
        .named("{path}"),
        Rule::notes(&["logs/session/unified/{parent}/scratchpad/**.md"]),
        Rule::notes(&["plans/*.md"]).naming_no_session(),
        Rule::lines(in_logged!("messages.jsonl"), Group::SESSION, logged::line),
        Rule::document(in_logged!("meta.json"), Group::SESSION, logged::meta)
            .scrubbed(logged::without_settings),
        Rule::binary(in_logged!("attachments/*"), Group::SESSION, images::parse).only_if(images::is_image),
        Rule::opaque(in_logged!("attachments/*"), Group::SESSION),
        Rule::document(&["logs/session/{session}.json"], Group::SESSION, logged::part)
            .split_by(logged::split)
            .in_local_time()
            .scrubbed(logged::without_settings),
    ],
    related: logged::related,
    shape: Shape::Own(|group, files, related| {
        let is_unified = files.iter().any(|file| file.path.starts_with(unified::FOLDER));
        let thread =
            if is_unified { unified::thread(group, files) } else { logged::thread(group, files, related) };
        Assembly {
            threads: Vec::from_iter((!thread.turns.is_empty()).then_some(thread)),
            ..Assembly::default()
        }
    }),
    ..Profile::USUAL
};
