//! Lists the history files of every client and home.

use std::path::{Path, PathBuf};

use annals_clients::{Client, Homes, Root};
use annals_ingest::discover::{Found, in_projects, survey};
use annals_model::event::Millis;
use annals_store::{FileId, FileKey, names};
use rustc_hash::FxHashSet;

use super::options::ImportOptions;
use super::report::{ImportReport, SourceReport};
use crate::views::Views;
use crate::views::rows::KnownProject;
use crate::{Remark, Result};
use annals_clients::read::Reader;
use annals_ingest::admit::Gate;
use annals_ingest::capture::Subject;

/// A history file that may have changed.
pub(super) struct Candidate {
    /// Its place in [`ImportReport::sources`].
    pub source: usize,
    pub client: &'static dyn Client,
    pub id: FileId,
    pub key: FileKey,
    pub found: Found,
}

impl Candidate {
    pub(super) fn subject<'s>(&'s self, gate: &'s Gate) -> Subject<'s> {
        Subject { client: self.client, found: &self.found, gate }
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader { client: self.client, path: &self.found.path, kind: &self.found.kind }
    }
}

/// Surveys each root once, however often it is asked.
pub(super) struct Finder<'a> {
    options: &'a ImportOptions,
    machine: &'a str,
    surveyed: FxHashSet<(&'static str, PathBuf)>,
    /// The projects that the archive knows, as far as they were looked in.
    pub projects: Vec<String>,
}

#[derive(Default)]
pub(super) struct Finds {
    pub candidates: Vec<Candidate>,
    /// The files that are too old for this import.
    pub too_old: Vec<Candidate>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(options: &'a ImportOptions, machine: &'a str) -> Self {
        Self { options, machine, surveyed: FxHashSet::default(), projects: Vec::new() }
    }

    /// Looks in the clients' own folders, and in the projects that the archive knows.
    pub(super) fn all(&mut self, projects: Vec<String>, report: &mut ImportReport) -> Finds {
        let (options, mut finds) = (self.options, Finds::default());
        for &client in &options.clients {
            for homes in &options.homes {
                client.roots(homes).iter().for_each(|it| self.survey(client, it, homes, &mut finds, report));
            }
        }
        self.inside(&projects, &mut finds, report);
        self.projects = projects;
        finds
    }

    /// Looks in those of the sorted `projects` that the archive has learnt since.
    pub(super) fn learnt(&mut self, projects: Vec<String>, report: &mut ImportReport) -> Finds {
        let new = projects.iter().filter(|it| self.projects.binary_search(it).is_err());
        let (new, mut finds) = (Vec::from_iter(new.cloned()), Finds::default());
        if !new.is_empty() {
            self.inside(&new, &mut finds, report);
        }
        self.projects = projects;
        finds
    }

    fn inside(&mut self, projects: &[String], finds: &mut Finds, report: &mut ImportReport) {
        let options = self.options;
        for homes in &options.homes {
            for project in in_projects(&options.clients, homes, projects, &options.excluded) {
                self.survey(project.client, &project.root, homes, finds, report);
            }
        }
    }

    fn survey(
        &mut self,
        client: &'static dyn Client,
        root: &Root,
        homes: &Homes,
        finds: &mut Finds,
        report: &mut ImportReport,
    ) {
        if !self.surveyed.insert((client.id(), root.folder.clone())) {
            return;
        }
        let survey = survey(client, root);
        report.skipped.extend(survey.skipped);
        report.failed.extend(survey.failed);
        if survey.folders.is_empty() {
            return;
        }
        let (source, folder) = (report.sources.len(), root.folder.to_string_lossy().into_owned());
        report.sources.push(SourceReport {
            source: client.id().to_owned(),
            folder,
            files: 0,
            files_stored: 0,
        });
        let (in_home, encoded_root) = (in_home(root, &homes.home), names::encode(root.folder.as_os_str()));
        for found in survey.found {
            let list = if self.options.since > found.modified().map(Millis::from) {
                report.skipped.push(Remark::new(&found.full_path, "last changed before --since"));
                &mut finds.too_old
            } else {
                &mut finds.candidates
            };
            let [machine, source_id, root, in_home, path] =
                [self.machine, client.id(), &encoded_root, &in_home, &found.path].map(String::from);
            let id = FileId { machine, source: source_id, root, in_home, path };
            list.push(Candidate { source, client, key: id.key(), id, found });
        }
    }
}

/// The working directories that the archive's records name, sorted.
pub(super) fn known_projects(views: &Views) -> Result<Vec<String>> {
    let mut projects = Vec::new();
    views.scan(&[], |KnownProject(path)| projects.push(path))?;
    projects.sort_unstable();
    Ok(projects)
}

/// Where a root's files go when they are restored to another home.
fn in_home(root: &Root, home: &Path) -> String {
    let parts =
        root.folder.strip_prefix(home).ok().map(|rest| Vec::from_iter(rest.iter().map(names::encode)));
    parts
        .filter(|parts| root.start.is_none() && !parts.contains(&"..".into()))
        .map_or_else(|| root.in_home.to_owned(), |parts| parts.join("/"))
}
