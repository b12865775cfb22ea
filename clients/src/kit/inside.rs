//! History that a client keeps inside each project.
//!
//! No record of it names the project, and a parser knows only its file's path. So the path starts with where the
//! root belongs, wherever it was found, and `/./` ends that start: `home/dev/shop/.crush/./crush.db`.

use std::path::{Path, PathBuf};

use annals_model::path::{SEPARATORS, is_absolute};
use percent_encoding::percent_decode_str;

use super::roots::Root;
use super::settings;
use crate::homes::Homes;

/// Where in a project the history file lies.
#[derive(Clone, Copy, Debug)]
pub struct InProjects {
    /// Empty for the project's own.
    pub folder: &'static str,
    pub file: &'static str,
    /// The client's own list of its projects: a file in its main folder, and its reader.
    pub list: Option<(&'static str, ListReader)>,
}

type ListReader = fn(&str) -> Vec<Listed>;

/// A project, with the folder of its history.
#[derive(Clone, Debug)]
pub struct Listed {
    pub project: String,
    pub folder: String,
}

impl InProjects {
    /// What the list in the `main` folder names.
    pub fn listed(&self, main: &Path) -> Vec<Listed> {
        self.list.and_then(|(file, read)| Some(read(&settings::read(&main.join(file))?))).unwrap_or_default()
    }

    /// The root of `project`, whose history `folder` holds.
    pub fn root(&self, project: &str, folder: PathBuf) -> Root {
        let parts = [&spelled_in_path(project), self.folder, "."];
        let start = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("/");
        Root { folder, in_home: "", only: Some(self.file.into()), is_moved: false, start: Some(start) }
    }

    /// The project of the history file with this `path`.
    pub fn project(&self, path: &str) -> Option<String> {
        let (start, _) = path.rsplit_once("/./").filter(|_| !path.starts_with(Root::NAMED))?;
        let project = percent_decode_str(start.strip_suffix(self.folder)?.trim_end_matches('/'));
        let project = project.decode_utf8_lossy();
        Some(if is_absolute(&project) { project.replace('/', "\\") } else { format!("/{project}") })
    }
}

impl Homes {
    /// Where a folder that a client recorded may lie. Nothing outside a backup is among them.
    ///
    /// A backup has it under its whole path, as `restore --to` writes it, or else where it lay in its home.
    pub fn places_of(&self, recorded: &str) -> Vec<PathBuf> {
        let path = Path::new(recorded);
        if !is_absolute(recorded) || parts(recorded).any(|part| part == "..") {
            return Vec::new();
        }
        if !self.is_backup() || path.starts_with(&self.home) {
            return Vec::from_iter(path.is_absolute().then(|| path.to_owned()));
        }
        let parts = Vec::from_iter(parts(recorded));
        let in_home = match &parts[..] {
            ["home" | "Users", _, rest @ ..] | ["root", rest @ ..] => Some(rest),
            [drive, "Users", _, rest @ ..] if drive.ends_with(':') => Some(rest),
            _ => None,
        };
        let in_home = in_home.filter(|rest| !rest.iter().any(|part| part.contains(':')));
        let places = [spelled_in_path(recorded)].into_iter().chain(in_home.map(|rest| rest.join("/")));
        places.map(|place| self.home.join(place)).collect()
    }
}

/// A project of any system as a relative path that every system can write.
fn spelled_in_path(project: &str) -> String {
    let share = if project.starts_with(r"\\") { "%5C%5C" } else { "" };
    share.to_owned() + &Vec::from_iter(parts(project)).join("/").replace('%', "%25").replace(':', "%3A")
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    path.split(SEPARATORS).filter(|part| !matches!(*part, "" | "."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_its_project_on_any_system() {
        for folder in ["", ".tool"] {
            let inside = InProjects { folder, file: "log", list: None };
            for project in ["/home/dev/50%25 off", "/a/.tool", r"C:\Work\Shop", r"\\nas\code\shop"] {
                let start = inside.root(project, PathBuf::new()).start.unwrap();
                assert!(!start.contains([':', '\\']), "{start}");
                assert_eq!(inside.project(&format!("{start}/log")).as_deref(), Some(project));
            }
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_backup_is_never_left() {
        let places = |project| Homes::without_overrides("/b".into()).places_of(project);
        assert_eq!(places("/Users/ann/shop"), ["/b/Users/ann/shop", "/b/shop"].map(PathBuf::from));
        assert_eq!(places(r"C:\Users\ann\shop"), ["/b/C%3A/Users/ann/shop", "/b/shop"].map(PathBuf::from));
        assert_eq!(places("/b/shop"), [PathBuf::from("/b/shop")]);
        assert!(places("/home/ann/../../etc").is_empty() && places("shop").is_empty());
    }
}
