//! Codex CLI: a log of model items and interface events for each thread, in three generations of format.
//!
//! A group is named by its thread's id, and holds that thread's rollouts, titles and prompt-log entries.

mod assembly;
mod events;
mod files;
mod history;
mod line;
mod logs;
mod messages;
mod output;
mod patch;
#[cfg(test)]
mod tests;
mod tools;
mod turns;
mod usage;

use std::ops::Range;

use annals_model::thread::{Assembly, File, Related};

use crate::kit::{Location, Move, Profile, SourceId};
use crate::read::{Damage, Parsed};
use crate::{Client, FileKind, Skip};

const PROFILE: Profile = Profile {
    id: SourceId("codex"),
    name: "Codex",
    parser_version: 2,
    locations: &[Location::new(".codex", &[Move::Variable("CODEX_HOME")])],
    has_projects: true,
    resume: Some("codex resume "),
    project_folders: &[],
    files: &[],
};

pub(super) struct Codex;

impl Client for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        files::enter(path)
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        files::classify(path)
    }

    fn split(&self, _path: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
        logs::split_imports(document)
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match path {
            files::PROMPT_LOG => logs::prompt(record, out),
            files::IMPORTS => logs::import(record, out),
            files::TITLES => logs::title(record, out),
            _ => line::parse(path, record, out),
        }
    }

    fn related(&self, group: &str, files: &[File<'_>]) -> Vec<String> {
        history::groups_needed(group, files)
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        assembly::assemble(group, files, related)
    }
}
