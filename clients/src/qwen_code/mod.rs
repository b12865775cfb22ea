//! Qwen Code. A group is a session: its chat, its subagents' journals, and its lines in the shared logs.

mod branch;
mod files;
mod ledger;
mod record;
mod session;
mod system;
#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;

use annals_model::thread::{Assembly, File, Related};

use self::files::History;
use super::genai::{self, checkpoint, message, prompt_log};
use crate::kit::output;
use crate::kit::{Location, Move, Profile, ProjectFolder, SourceId, projects};
use crate::read::{Damage, Parsed};
use crate::{Client, FileKind, Skip};

const PROFILE: Profile = Profile {
    id: SourceId("qwen-code"),
    name: "Qwen Code",
    parser_version: 2,
    locations: &[
        Location::new(".qwen", &[Move::Variable("QWEN_HOME")]),
        // The usage ledger stays in the main folder.
        Location::part(
            ".qwen",
            &[Move::Variable("QWEN_RUNTIME_DIR"), Move::Setting("/advanced/runtimeOutputDir")],
        ),
    ],
    has_projects: true,
    resume: Some("qwen --resume "),
    project_folders: &[ProjectFolder("projects/", projects::dashed), ProjectFolder("tmp/", projects::sha256)],
    files: &[],
};

pub(super) struct QwenCode;

impl Client for QwenCode {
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
        matches!(History::at(path), Ok(History::Output { .. }))
    }

    fn split(&self, path: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
        match History::at(path) {
            Ok(History::SingleFileChat) => message::split(document),
            Ok(History::Checkpoint { .. }) => checkpoint::split(document),
            Ok(History::PromptLog) => prompt_log::split(document),
            _ => Ok(std::iter::once(0..document.len()).collect()),
        }
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match History::at(path).map_err(|skip| Damage(skip.0.to_owned()))? {
            History::Chat { .. } => record::parse(record, false, out)?,
            History::Journal { .. } => record::parse(record, true, out)?,
            History::JournalMeta { .. } => record::parse_meta(record, out)?,
            History::Ledger => ledger::parse(record, out)?,
            History::SingleFileChat => message::parse(record, out)?,
            History::Checkpoint { folder, tag } => checkpoint::parse(folder, tag, record, out)?,
            History::PromptLog => prompt_log::parse(record, out)?,
            History::Output { name } => {
                let name = name.map_or_else(|| genai::sha256(record), str::to_owned);
                out.group = Some(output::group(&name));
                output::parse(&name, record, out);
            }
        }
        Ok(())
    }

    fn related(&self, _group: &str, files: &[File<'_>]) -> Vec<String> {
        output::wanted(files).map(output::group).collect()
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        session::assemble(group, files, &output::Outputs::of(related.values().flatten()))
    }
}
