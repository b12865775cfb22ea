//! Claude Code: a tree of records for each session, with subagents and side files around it.
//!
//! A session's group is named by its id, and holds its transcript, prompt-log entries and side files.
//! Each subagent file and each long paste is a group of its own.

mod assembly;
mod branch;
mod context;
mod files;
mod line;
mod messages;
mod side_files;
mod summaries;
#[cfg(test)]
mod tests;
mod tools;
mod turns;
mod usage;

use annals_model::thread::{Assembly, File, Related};

use self::files::Place;
use crate::kit::{Location, Move, Profile, ProjectFolder, SourceId, projects};
use crate::read::{Damage, Parsed};
use crate::{Client, FileKind, Skip};

const PROFILE: Profile = Profile {
    id: SourceId("claude-code"),
    name: "Claude Code",
    parser_version: 2,
    locations: &[Location::new(".claude", &[Move::Variable("CLAUDE_CONFIG_DIR")])],
    has_projects: true,
    resume: Some("claude --resume "),
    project_folders: &[ProjectFolder("projects/", projects::dashed_and_cut)],
    files: &[],
};

pub(super) struct ClaudeCode;

impl Client for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        files::enter(path)
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        files::classify(path)
    }

    fn names_no_session(&self, path: &str) -> bool {
        Place::of(path) == Some(Place::Paste)
    }

    fn parent_group<'a>(&self, _path: &'a str, group: &'a str) -> Option<&'a str> {
        group.split_once("/agent-").map(|(session, _)| session)
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match Place::of(path) {
            Some(Place::PromptLog) => side_files::prompt_log_entry(record, out)?,
            Some(Place::AgentMeta { .. }) => side_files::agent_meta(record, out)?,
            Some(Place::Spill { .. }) => side_files::spill(record, out),
            Some(Place::Paste) => side_files::paste(record, out),
            Some(Place::Title { .. }) => side_files::title(record, out)?,
            Some(place) => line::parse(place, record, out)?,
            None => {}
        }
        summaries::share(path, out);
        Ok(())
    }

    fn related(&self, group: &str, files: &[File<'_>]) -> Vec<String> {
        let mut groups = side_files::groups_named_in(group, files);
        groups.extend(summaries::wanted(files));
        groups
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        if summaries::is_group(group) {
            Assembly::default()
        } else {
            assembly::assemble(group, files, related)
        }
    }
}
