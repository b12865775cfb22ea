//! Lists the history files of every client and home.

use std::path::{Path, PathBuf};

use annals_clients::read::Reader;
use annals_clients::{Client, Homes, Root};
use annals_ingest::admit::Gate;
use annals_ingest::capture::Subject;
use annals_ingest::discover::{Found, Presence, in_projects, survey_sifted};
use annals_model::event::Millis;
use annals_store::{FileId, FileKey, names};
use rustc_hash::FxHashSet;

use super::options::ImportOptions;
use super::quiet::{Folder, Folders};
use super::report::{ImportReport, SourceReport, TOO_OLD};
use crate::views::Views;
use crate::views::rows::KnownProject;
use crate::{Remark, Result};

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
        Subject { client: self.client, found: &self.found, gate, memo: None }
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
    /// Unless it is empty, no other files are looked at.
    pub only: &'a [PathBuf],
    pub folders: Folders,
}

#[derive(Default)]
pub(super) struct Finds {
    pub candidates: Vec<Candidate>,
    /// The files that are too old for this import.
    pub too_old: Vec<Candidate>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(options: &'a ImportOptions, machine: &'a str) -> Self {
        let (surveyed, projects, only, folders) = Default::default();
        Self { options, machine, surveyed, projects, only, folders }
    }

    /// Looks in the clients' own folders, and in the projects that the archive knows.
    ///
    /// With `views`, the files of large folders that are unchanged are only counted.
    pub(super) fn all(
        &mut self,
        projects: Vec<String>,
        views: Option<&Views>,
        report: &mut ImportReport,
    ) -> Finds {
        let (options, mut finds) = (self.options, Finds::default());
        let mut presences = Vec::from_iter(options.homes.iter().map(|it| Presence::new(&it.home)));
        for &client in &options.clients {
            for (homes, presence) in options.homes.iter().zip(&mut presences) {
                let roots = client.roots(homes);
                let present = roots.iter().filter(|it| presence.may_exist(&it.folder));
                present.for_each(|it| self.survey(client, it, homes, views, &mut finds, report));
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
                self.survey(project.client, &project.root, homes, None, finds, report);
            }
        }
    }

    fn survey(
        &mut self,
        client: &'static dyn Client,
        root: &Root,
        homes: &Homes,
        views: Option<&Views>,
        finds: &mut Finds,
        report: &mut ImportReport,
    ) {
        let (only, source, mut unchanged) = (self.only, report.sources.len(), 0);
        let leads_on = |path: &Path| only.is_empty() || only.iter().any(|it| it.starts_with(path));
        // A named file may lie in a folder that is a root too.
        let named = root.only.as_ref().filter(|_| root.is_named());
        let place = named.map_or_else(|| root.folder.clone(), |name| root.folder.join(name));
        if !leads_on(&root.folder) || !self.surveyed.insert((client.id(), place)) {
            return;
        }
        let survey = survey_sifted(client, root, &mut |path, entries| {
            if !only.is_empty() {
                entries.retain(|entry| leads_on(&entry.path()));
            } else if let Some(views) = views.filter(|_| self.options.since.is_none()) {
                let folder = Folder { key: folder_key(self.machine, client, root, path), source, path };
                unchanged += self.folders.sift(folder, entries, views, self.options) as u64;
            }
        });
        report.files_unchanged += unchanged;
        report.skipped.extend(survey.skipped);
        report.failed.extend(survey.failed);
        if survey.folders.is_empty() {
            return;
        }
        let folder = root.folder.to_string_lossy().into_owned();
        report.sources.push(SourceReport {
            source: client.id().to_owned(),
            folder,
            files: unchanged,
            files_stored: 0,
            is_of_project: root.is_of_project(),
        });
        let (in_home, encoded_root) = (in_home(root, &homes.home), names::encode(root.folder.as_os_str()));
        // Whether a file has neighbours shows only in a look at all of them.
        for found in survey.found.into_iter().filter(|it| only.is_empty() || !it.kind.needs_neighbours) {
            let list = if self.options.since > found.modified().map(Millis::from) {
                report.skipped.push(Remark::new(&found.full_path, TOO_OLD));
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

/// Stands for all that the keys of a folder's files are made of, but their names.
fn folder_key(machine: &str, client: &dyn Client, root: &Root, folder: &Path) -> FileKey {
    let [root_folder, folder] = [&*root.folder, folder].map(|it| it.as_os_str().as_encoded_bytes());
    let [machine, source, start] =
        [machine, client.id(), root.start.as_deref().unwrap_or_default()].map(str::as_bytes);
    FileKey::of_fields(&[machine, source, root_folder, start, folder])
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
        .filter(|parts| !root.is_of_project() && !parts.contains(&"..".into()))
        .map_or_else(|| root.in_home.to_owned(), |parts| parts.join("/"))
}
