//! All that is a client's own.

use std::fmt;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use annals_model::thread::{Assembly, File, Related};
use serde::Serialize;

use super::export::Export;
use super::files::{self, Rule};
use super::injected::Injected;
use super::inside::InProjects;
use super::projects::ProjectFolder;
use super::retention::Retention;
use super::roots::{self, Location, Root};
use crate::homes::Homes;

/// A client's name in commands, the config file and the archive, such as `qwen-code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct SourceId(pub(crate) &'static str);

impl SourceId {
    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// A fork is another profile for the same code: `Profile { id, name, locations, ..PARENT }`.
pub struct Profile {
    pub id: SourceId,
    /// The product's name, such as `Qwen Code`.
    pub name: &'static str,
    /// Raised whenever the same bytes would give other events or conversations, so that archives parse again.
    pub parser_version: u32,
    /// The marks of text that the person did not type, which no title keeps.
    pub(crate) injected: &'static Injected,
    /// The first is its main folder. A chat service has none.
    pub locations: &'static [Location],
    pub in_projects: Option<InProjects>,
    /// Whether its sessions have a working directory. Those of a chat service have none.
    pub has_projects: bool,
    /// Whether all its sessions record when they ran, so that a side file's time tells whose it may be.
    pub has_times: bool,
    /// What comes before a session's id in the command that opens it.
    pub resume: Option<&'static str>,
    /// Only where the client is known to delete history by itself.
    pub retention: Option<Retention>,
    pub(crate) project_folders: &'static [ProjectFolder],
    /// The first rule that fits a path decides. A path that none fits is reported as unknown.
    pub(crate) files: &'static [Rule],
    /// How it knows its conversations in an export, if it has one.
    pub(crate) export: Option<Export>,
    /// Where another client obeys the same variable: whether this one wrote a transcript, by its path and first bytes.
    pub wrote: Option<fn(&str, &[u8]) -> bool>,
    /// Whether a file is its history, by its path and first bytes, in a folder that a setting moves into a project.
    /// The project's own files may fit its patterns there.
    pub owns: fn(&str, &str) -> bool,
    /// The source as which an earlier release archived its sessions.
    pub formerly: Option<SourceId>,
    /// Where each folder has a prompt log whose lines do not name the folder.
    pub prompt_logs: Option<PromptLogs>,
    /// See [`super::Client::related`].
    pub(crate) related: fn(&str, &[File<'_>]) -> Vec<String>,
    /// Where no `{parent}` in a pattern can tell [`super::Client::parent_group`].
    pub(crate) parent_group: for<'a> fn(&'a str, &'a str) -> Option<&'a str>,
    pub(crate) shape: Shape,
}

/// The groups of the logs that may repeat a session's prompts, by the path of one of its files and by its projects.
type PromptLogs = fn(&str, &[&str]) -> Vec<String>;

/// How a group's records make conversations.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// A session is one file: a tree where its records have ids, and else a list.
    OneFile,
    /// See [`super::Client::assemble`].
    Own(for<'a> fn(&str, &[File<'a>], &Related<'a>) -> Assembly<'a>),
}

impl Profile {
    /// What a profile need not state. Each has its own id, name, locations and files.
    pub(crate) const USUAL: Self = Self {
        id: SourceId(""),
        name: "",
        parser_version: 1,
        injected: &Injected::NONE,
        locations: &[],
        in_projects: None,
        has_projects: true,
        has_times: true,
        resume: None,
        retention: None,
        project_folders: &[],
        files: &[],
        export: None,
        wrote: None,
        owns: |_, _| false,
        formerly: None,
        prompt_logs: None,
        related: |_, _| Vec::new(),
        parent_group: |_, _| None,
        shape: Shape::OneFile,
    };

    /// Whether it keeps no history on this machine, so that all of it comes in exports.
    pub fn is_service(&self) -> bool {
        self.locations.is_empty() && self.in_projects.is_none()
    }

    /// The folders that may hold history, the main one first. They need not exist.
    pub fn roots(&self, homes: &Homes) -> Vec<Root> {
        let is_history = |name: &str| self.in_projects.is_none() && files::classify(self.files, name).is_ok();
        roots::find(self.id.0, self.locations, homes, is_history)
    }

    /// The folder to which a part of the main one was moved.
    pub fn moved_part(&self, homes: &Homes) -> Option<PathBuf> {
        let main = self.roots(homes).into_iter().next()?;
        let part = self.locations.iter().find(|location| location.is_part)?;
        Some(part.root(homes, main.in_home, Some(&main))?.folder)
    }

    /// Where projects may each move such a part, by their own settings or by a relative path: what gives the roots
    /// of a project, from its recorded path and its folder. Unless they `may_be_gone`, they hold history.
    pub fn moved_by_projects(
        &self,
        homes: &Homes,
        may_be_gone: bool,
    ) -> Option<impl Fn(&str, &Path) -> Vec<Root>> {
        let own = self.locations.iter().find(|it| it.is_part && !self.project_folders.is_empty());
        let of_editors = self.locations.iter().filter(|it| it.editors_setting().is_some());
        let parts = Vec::from_iter(own.into_iter().chain(of_editors));
        let first = self.locations.first().filter(|_| !parts.is_empty())?;
        let main = first.root(homes, first.in_home, None)?;
        let mut parts = Vec::from_iter(parts.into_iter().map(|part| (part, part.relative(homes, &main))));
        parts.retain(|(part, relative)| relative.is_some() || part.may_be_set_in_projects(homes, &main));
        (!parts.is_empty()).then_some(move |project: &str, folder: &Path| {
            let mut found = Vec::new();
            for (part, relative) in &parts {
                let own = part.set_in_project(homes, &main, folder);
                let places = own.iter().chain(relative).filter_map(|path| {
                    let place = roots::reached(homes, folder, path)?;
                    // The client's own `.` or `..` would lead to whatever folder a capture calls a project.
                    let is_chosen = own.as_ref() == Some(path) || !folder.starts_with(&place);
                    (may_be_gone && is_chosen && folder.is_dir() || self.has_used(&place, project))
                        .then_some(place)
                });
                found.extend(places.map(|folder| Root {
                    folder,
                    in_home: part.in_home,
                    only: None,
                    is_moved: true,
                    start: Some(String::new()),
                }));
            }
            found
        })
    }

    /// Other programs may use the same name, so a `folder` must hold the client's folder for `project`, or history itself.
    fn has_used(&self, folder: &Path, project: &str) -> bool {
        let is_history = |entry: DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            // A client without a folder for each project is known by any of its folders.
            if self.project_folders.is_empty() {
                files::enter(self.files, &name).is_ok()
            } else {
                files::classify(self.files, &name).is_ok()
            }
        };
        self.folders_of(project).iter().any(|it| folder.join(it).is_dir())
            || folder.read_dir().is_ok_and(|entries| entries.flatten().any(is_history))
    }

    /// The start of `path` that is one project's folder, such as `projects/-home-dev-shop`.
    pub fn project_folder<'p>(&self, path: &'p str) -> Option<&'p str> {
        self.project_folders.iter().find_map(|folder| folder.around(path))
    }

    /// Whether the name of a [project's folder](Self::project_folder) proves that its project is not `project` or
    /// below it. A hash proves nothing.
    pub fn lies_outside(&self, folder: &str, project: &str) -> bool {
        let mut namings = self.project_folders.iter().filter(|it| folder.starts_with(it.0)).peekable();
        namings.peek().is_some() && namings.all(|it| it.rules_out(folder, project))
    }

    /// Each value that [`Self::project_folder`] can have for `project`, the usual one first.
    ///
    /// The names are lossy, so another project may have them too.
    pub fn folders_of(&self, project: &str) -> Vec<String> {
        let mut folders = Vec::new();
        for folder in self.project_folders.iter().flat_map(|folder| folder.of(project)) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }
}
