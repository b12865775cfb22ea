//! Compares folders as clients record them. They may come from another system, so `std::path` cannot.

use annals_model::event::Key;

/// The projects of which nothing is captured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exclusions(Vec<Folder>);

impl Exclusions {
    pub fn new(folders: impl IntoIterator<Item = String>) -> Self {
        Self(folders.into_iter().map(|path| Folder::new(&path)).collect())
    }

    /// Whether a recorded working directory is, or lies below, an excluded folder.
    pub fn holds(&self, project: &str) -> bool {
        let project = Folder::new(project);
        self.0.iter().any(|folder| folder.holds(&project))
    }

    /// The excluded folders, as clients would record them.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|folder| folder.path.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Changes whenever the exclusions do.
    pub fn key(&self) -> Key {
        self.0.iter().fold(Key::default(), |key, folder| key.and(folder.parts.join("/")))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Folder {
    path: String,
    /// Spelled one way.
    parts: Vec<String>,
}

impl Folder {
    fn new(path: &str) -> Self {
        let path = path.strip_prefix(r"\\?\").unwrap_or(path);
        let ignores_case = is_windows(path) || cfg!(target_os = "macos");
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                _ if ignores_case => parts.push(part.to_lowercase()),
                _ => parts.push(part.to_owned()),
            }
        }
        Self { path: path.trim_end_matches(['/', '\\']).to_owned(), parts }
    }

    fn holds(&self, other: &Self) -> bool {
        other.parts.starts_with(&self.parts)
    }
}

/// Whether the path starts with a drive letter or a network share.
pub fn is_windows(path: &str) -> bool {
    matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', ..] | [b'\\', b'\\', ..])
}
