//! Where a client's folders lie, and what moves them.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use annals_model::event::Key;

use super::lists::in_vs_code;
use super::settings;
use crate::homes::Homes;

/// A folder in which a client keeps history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub folder: PathBuf,
    /// Where the folder lies in a home that overrides nothing, such as `.claude`.
    pub in_home: &'static str,
    /// The one file to read, where the folder is not the client's own.
    pub only: Option<OsString>,
    /// Whether a variable or a setting put it there.
    pub is_moved: bool,
    /// What the paths of its files start with, where it lies [in a project](super::InProjects). No link in such a one is followed.
    /// It may also start with [`Self::NAMED`].
    pub start: Option<String>,
}

impl Root {
    /// Opens the path of a file that is history only because a variable names it. No project is spelled so.
    /// A hash of its folder follows, which tells it from its namesakes.
    pub const NAMED: &str = "%named/";
    /// The pattern for such a file.
    pub(crate) const NAMED_FILE: &str = "%named/*/./*";

    pub fn is_named(&self) -> bool {
        self.start.as_deref().is_some_and(|it| it.starts_with(Self::NAMED))
    }

    /// Whether a project holds it, or leads to it.
    pub fn is_of_project(&self) -> bool {
        self.start.is_some() && !self.is_named()
    }
}

/// How to find one [`Root`].
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub in_home: &'static str,
    /// The only system that uses it. It is looked for on all, since a home may be another machine's backup.
    pub os: Option<Os>,
    /// The first that is set wins.
    pub moved_by: &'static [Move],
    /// Whether it is a root of its own only once it is moved.
    pub is_part: bool,
    /// Whether the command that resumes a session looks there.
    pub is_resumed_from: bool,
    /// If any, it is looked at only where the home has one of these, as the system may ask for leave to look.
    signs: &'static [&'static str],
    /// The folder in a project whose `settings.json` may have its [`Move::Setting`] too.
    project_settings: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    Linux,
    MacOs,
    Windows,
}

#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// This variable names the folder.
    Variable(&'static str),
    /// This variable names the folder, in the `.env` of the client's folder or of the home.
    DotEnv(&'static str),
    /// The folder is at this path below the one that the variable names.
    Below(&'static str, &'static str),
    /// The same, where the variable's path is relative to the home.
    BelowHome(&'static str, &'static str),
    /// The `settings.json` of the main folder names it, at this JSON pointer.
    Setting(&'static str),
    /// This variable names a single file, which may be relative to the main folder.
    File(&'static str),
    /// This setting names it, in VS Code or an editor that is built on it. Each editor, profile and workspace may have its own.
    InEditors(&'static str),
}

impl Location {
    pub(crate) const fn new(in_home: &'static str, moved_by: &'static [Move]) -> Self {
        Self {
            in_home,
            os: None,
            moved_by,
            is_part: false,
            is_resumed_from: true,
            signs: &[],
            project_settings: None,
        }
    }

    /// A part of another root, which can be moved out of it.
    pub(crate) const fn part(in_home: &'static str, moved_by: &'static [Move]) -> Self {
        Self { is_part: true, ..Self::new(in_home, moved_by) }
    }

    /// The folder of another program's copy of the client, or of an earlier release.
    pub(crate) const fn aside(self) -> Self {
        Self { is_resumed_from: false, ..self }
    }

    pub(crate) const fn on(self, os: Os) -> Self {
        Self { os: Some(os), ..self }
    }

    pub(crate) const fn if_installed(self, signs: &'static [&'static str]) -> Self {
        Self { signs, ..self }
    }

    pub(crate) const fn also_set_in(self, folder_in_project: &'static str) -> Self {
        Self { project_settings: Some(folder_in_project), ..self }
    }

    /// No system guards a backup.
    fn may_be_opened(&self, homes: &Homes) -> bool {
        self.signs.is_empty() || homes.is_backup() || self.signs.iter().any(|it| homes.home.join(it).exists())
    }

    /// `usual` is where the main folder lies unless it is moved.
    pub(super) fn root(&self, homes: &Homes, usual: &str, main: Option<&Root>) -> Option<Root> {
        let dot_envs = || with_dot_env(homes, usual, main);
        let moved = self.moved_by.iter().find_map(|by| match *by {
            Move::Variable(name) => Some((homes.path(name)?, None)),
            Move::Below(name, below) => Some((homes.path(name)?.join(below), None)),
            Move::BelowHome(name, below) => Some((homes.home.join(homes.variable(name)?).join(below), None)),
            Move::DotEnv(name) => Some((settings::in_dot_env(homes, &dot_envs(), name)?, None)),
            Move::Setting(pointer) => {
                Some((settings::in_json(homes, &main?.folder, pointer, &dot_envs())?, None))
            }
            Move::InEditors(_) => None,
            Move::File(name) => {
                let value = homes.variable(name)?;
                let file = main.map_or(&homes.home, |main| &main.folder).join(value);
                Some((file.parent()?.to_owned(), Some(file.file_name()?.to_owned())))
            }
        });
        let is_moved = moved.is_some();
        let (folder, only) =
            moved.or_else(|| (!self.is_part).then(|| (homes.home.join(self.in_home), None)))?;
        Some(Root { folder: plain(&folder), in_home: self.in_home, only, is_moved, start: None })
    }

    /// The path to which it was moved, if that starts wherever the client is started.
    pub(super) fn relative(&self, homes: &Homes, main: &Root) -> Option<PathBuf> {
        let dot_envs = with_dot_env(homes, main.in_home, Some(main));
        let path = self.moved_by.iter().find_map(|by| match *by {
            Move::Variable(name) => homes.variable(name).map(PathBuf::from),
            Move::DotEnv(name) => settings::variable_in(&dot_envs, name).map(PathBuf::from),
            Move::Setting(pointer) => {
                settings::text_in_json(homes, &main.folder, pointer, &dot_envs).map(PathBuf::from)
            }
            _ => None,
        })?;
        starts_in_project(&path).then_some(path)
    }

    /// The path to which the settings in the folder of a `project` move it.
    pub(super) fn set_in_project(&self, homes: &Homes, main: &Root, project: &Path) -> Option<PathBuf> {
        if let Some(name) = self.editors_setting() {
            return settings::in_workspace(homes, project, name);
        }
        let folder = project.join(self.project_settings?);
        let dot_envs = with_dot_env(homes, main.in_home, Some(main));
        self.moved_by.iter().find_map(|by| match *by {
            Move::Setting(pointer) => {
                settings::text_in_json(homes, &folder, pointer, &dot_envs).map(PathBuf::from)
            }
            _ => None,
        })
    }

    /// Whether a project's settings are worth a look, as the program that reads them is installed.
    pub(super) fn may_be_set_in_projects(&self, homes: &Homes, main: &Root) -> bool {
        match self.editors_setting() {
            Some(_) => editors(homes).iter().any(|it| it.is_dir()),
            None => self.project_settings.is_some() && main.folder.is_dir(),
        }
    }

    /// The name of its [`Move::InEditors`].
    pub(super) fn editors_setting(&self) -> Option<&'static str> {
        self.moved_by.iter().find_map(|by| if let Move::InEditors(name) = *by { Some(name) } else { None })
    }

    /// The roots that [`Move::InEditors`] gives.
    fn set_in_editors(&self, homes: &Homes) -> Vec<Root> {
        let Some(name) = self.editors_setting() else { return Vec::new() };
        let folders = editors(homes).into_iter().flat_map(|editor| settings::in_editor(homes, &editor, name));
        let root = |folder: PathBuf| Root {
            folder: plain(&folder),
            in_home: self.in_home,
            only: None,
            is_moved: true,
            start: None,
        };
        folders.map(root).collect()
    }
}

/// The `User` folder of each editor.
fn editors(homes: &Homes) -> Vec<PathBuf> {
    const EDITORS: &[Location] = in_vs_code!("");
    EDITORS.iter().filter_map(|it| Some(it.root(homes, "", None)?.folder)).collect()
}

/// `is_history` says whether a file's name alone lets it in.
pub(super) fn find(
    source: &str,
    locations: &[Location],
    homes: &Homes,
    is_history: impl Fn(&str) -> bool,
) -> Vec<Root> {
    let Some(&Location { in_home, .. }) = locations.first() else { return Vec::new() };
    let mut roots: Vec<Root> = Vec::new();
    let wanted = locations.iter().filter(|it| it.is_resumed_from || !homes.is_for_resuming);
    for location in wanted.filter(|it| it.may_be_opened(homes)) {
        let root = location.root(homes, in_home, roots.first());
        for mut root in root.into_iter().chain(location.set_in_editors(homes)) {
            if root.only.as_ref().is_some_and(|name| !is_history(&name.to_string_lossy())) {
                let folder = Key::of(&*root.folder.to_string_lossy());
                root.start = Some(format!("{}{folder}/.", Root::NAMED));
            }
            if root.is_named() || !roots.iter().any(|known| covers(known, &root)) {
                roots.push(root);
            }
        }
    }
    for (_, folder) in homes.extra_roots.iter().filter(|(own, _)| own == source) {
        if roots.iter().all(|known| known.folder != *folder) {
            roots.push(Root { folder: plain(folder), in_home, only: None, is_moved: false, start: None });
        }
    }
    roots
}

/// The folder that `path` names for a client that was started in `project`. It need not exist.
///
/// A repository can bring settings and links, so no link may lead elsewhere, and no path out of a backup.
pub(super) fn reached(homes: &Homes, project: &Path, path: &Path) -> Option<PathBuf> {
    let mut folder = project.to_owned();
    if starts_in_project(path) {
        // Node takes `..` by its text, whatever links lie before it.
        for part in path.components().filter(|it| *it != Component::CurDir) {
            if part == Component::ParentDir {
                folder.pop();
            } else {
                folder.push(part);
            }
        }
    } else {
        folder = plain(&settings::followed(homes, path.to_str()?)?);
    }
    let shared = project.ancestors().find(|it| folder.starts_with(it)).unwrap_or(folder.as_path());
    let existing = folder.ancestors().find(|it| it.symlink_metadata().is_ok())?;
    let is_direct = existing.canonicalize().ok()?.starts_with(shared.canonicalize().ok()?);
    let leaves_backup = homes.is_backup() && !shared.starts_with(&homes.home);
    (is_direct && !leaves_backup).then_some(folder)
}

fn starts_in_project(path: &Path) -> bool {
    path.is_relative() && !path.starts_with("~") && !path.as_os_str().is_empty()
}

/// The folders whose `.env` counts, in order.
fn with_dot_env(homes: &Homes, usual: &str, main: Option<&Root>) -> Vec<PathBuf> {
    let folders = [homes.home.join(usual), homes.home.clone()];
    main.map(|it| it.folder.clone()).into_iter().chain(folders).collect()
}

/// A file is known by the text of its root, so that has no doubled or final separator and no `.`.
fn plain(folder: &Path) -> PathBuf {
    folder.components().collect()
}

/// Whether `other` is `root` again, or a part of it that was not moved out of its usual place.
fn covers(root: &Root, other: &Root) -> bool {
    let usual = other.in_home.strip_prefix(root.in_home).and_then(|rest| rest.strip_prefix('/'));
    other.folder == root.folder || usual.is_some_and(|part| other.folder.starts_with(root.folder.join(part)))
}
