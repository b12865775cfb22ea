//! Gemini CLI. A group is a session: its transcripts, subagents, saved outputs and prompt-log entries.

mod files;
mod project;
mod replay;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use annals_model::thread::{Assembly, File, Kind, Related, Thread};

use self::files::History;
use super::genai::{self, checkpoint, message, prompt_log};
use crate::kit::output::{self, Outputs};
use crate::kit::{Location, Move, Os, Profile, ProjectFolder, SourceId, projects};
use crate::read::{Damage, Parsed};
use crate::{Client, FileKind, Skip};

const PROFILE: Profile = Profile {
    id: SourceId("gemini-cli"),
    name: "Gemini CLI",
    parser_version: 2,
    locations: &[
        Location::new(".gemini", &[Move::Below("GEMINI_CLI_HOME", ".gemini")]),
        // Its sandbox keeps `tmp/` here.
        Location::new(".cache/.gemini", &[Move::Below("GEMINI_CLI_HOME", ".cache/.gemini")]).on(Os::MacOs),
    ],
    has_projects: true,
    resume: Some("gemini --resume "),
    project_folders: &[ProjectFolder("tmp/", projects::sha256)],
    files: &[],
};

pub(super) struct GeminiCli;

impl Client for GeminiCli {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        files::enter(path)
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        History::at(path).map(|history| history.kind(path))
    }

    fn names_no_session(&self, path: &str) -> bool {
        matches!(History::at(path), Ok(History::Output { name }) if !name.starts_with("session-"))
    }

    fn split(&self, path: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
        match History::at(path) {
            Ok(History::Transcript { .. }) => message::split(document),
            Ok(History::Checkpoint { .. }) => checkpoint::split(document),
            Ok(History::PromptLog) => prompt_log::split(document),
            Ok(History::Projects) => project::split(document),
            _ => Ok(std::iter::once(0..document.len()).collect()),
        }
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match History::at(path) {
            Ok(History::Transcript { .. }) => message::parse(record, out)?,
            Ok(History::Checkpoint { folder, tag }) => checkpoint::parse(folder, tag, record, out)?,
            Ok(History::PromptLog) => prompt_log::parse(record, out)?,
            Ok(History::Projects) => project::parse(&serde_json::from_str::<String>(record)?, out),
            Ok(History::ProjectRoot { .. }) => project::parse(record.trim(), out),
            Ok(History::Output { name }) => output::parse(name, record, out),
            Ok(History::Plan { .. }) | Err(_) => {}
        }
        Ok(())
    }

    fn related(&self, group: &str, files: &[File<'_>]) -> Vec<String> {
        if project::is_group(group) {
            return Vec::new();
        }
        let outputs = output::wanted(files).map(files::group_of_output).filter(|other| other != group);
        outputs.chain(project::groups(files)).collect()
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        let is_output = |file: &&File<'a>| matches!(History::at(file.path), Ok(History::Output { .. }));
        let outputs = Outputs::of(files.iter().chain(related.values().flatten()).filter(is_output));
        let mut assembly = Assembly::default();
        let (mut transcripts, mut logs) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for file in files {
            assembly.rejections.extend(genai::unreadable(file));
            match History::at(file.path) {
                Ok(History::Transcript { parent, stem, form }) => {
                    transcripts.entry(parent.map(|_| stem)).or_default().push(((stem, form), *file));
                }
                Ok(History::Checkpoint { tag, .. }) => {
                    assembly.threads.extend(checkpoint::thread(group, tag, file, &outputs));
                }
                Ok(History::PromptLog) => logs.push(*file),
                _ => {}
            }
        }

        let mut has_chat = false;
        for (agent, mut own) in transcripts {
            own.sort_by_key(|(order, _)| *order);
            let mut thread = new_thread(group, agent, &own.iter().map(|(_, file)| *file).collect::<Vec<_>>());
            // Files with one stem are the same transcript in several forms. Another stem carries it on.
            for forms in own.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
                replay::append(&mut thread, forms.iter().map(|(_, file)| file), &outputs);
            }
            if !thread.turns.is_empty() || !thread.responses.is_empty() {
                has_chat |= agent.is_none();
                assembly.threads.push(thread);
            }
        }
        if !has_chat {
            assembly.threads.splice(0..0, prompt_log::thread(group, &logs));
        }
        project::assign(&mut assembly.threads, files, related);
        assembly
    }
}

/// The conversation of the `group`'s own transcripts, or of those of one `agent`.
fn new_thread<'a>(group: &str, agent: Option<&str>, files: &[File<'a>]) -> Thread<'a> {
    let records = || files.iter().flat_map(|file| file.records);
    let id = records().flat_map(|record| record.sessions()).find_map(|session| session.id.as_deref());
    let is_subagent = agent.is_some()
        || records()
            .flat_map(|record| record.states())
            .any(|state| state.name == message::SESSION_KIND && state.value.as_deref() == Some("subagent"));
    let mut thread = Thread::new(id.or(agent).unwrap_or(group), Kind::Chat);
    thread.describe(records());
    if is_subagent {
        // A subagent's summary is its result, not a title.
        (thread.kind, thread.title) = (Kind::Subagent, None);
        thread.parent = agent.map(|_| group.to_owned());
    }
    thread
}
