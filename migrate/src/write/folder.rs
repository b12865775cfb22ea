//! The contents of a folder to be written: copies of files, and texts in the place of some.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::files;
use crate::left::{Mapped, dropped};

const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 1 << 30;

/// By relative path, so that a folder comes before what is in it. The empty path is the folder itself.
#[derive(Clone, Default)]
pub(crate) struct Folder(pub BTreeMap<PathBuf, (Content, u32)>);

#[derive(Clone)]
pub(crate) enum Content {
    Folder,
    CopyOf(PathBuf),
    Text(String),
}

impl Folder {
    /// All of `source`, with modes. Links within it become copies, and those that lead out are left out.
    pub(super) fn copy(source: &Path, changes: &mut Vec<String>) -> Mapped<Self> {
        let (mut folder, mut bytes) = (Self::default(), 0);
        let relative = |path: &Path| path.strip_prefix(source).unwrap_or(path).to_owned();
        let mut leave_out =
            |path: &Path, why| changes.push(format!("left out: {}, {why}", relative(path).display()));
        let leads_out = |entry: &DirEntry| entry.path_is_symlink() && !files::is_within(entry.path(), source);
        let unreadable = |cause: &dyn std::error::Error| dropped(format!("it cannot be read: {cause}"));
        let mut walk = WalkDir::new(source).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let (entry, found) = match entry {
                Ok(entry) => (entry.clone(), entry.path().metadata().map_err(|error| unreadable(&error))?),
                Err(error) => match error.path().filter(|path| path.is_symlink()) {
                    Some(link) => {
                        leave_out(link, "a link that leads nowhere");
                        continue;
                    }
                    None => return Err(unreadable(&error)),
                },
            };
            if leads_out(&entry) {
                leave_out(entry.path(), "a link that leads out");
                if found.is_dir() {
                    walk.skip_current_dir();
                }
            } else if found.is_dir() {
                folder.0.insert(relative(entry.path()), (Content::Folder, files::mode(&found) | 0o700));
            } else if found.is_file() {
                bytes += found.len();
                folder.0.insert(
                    relative(entry.path()),
                    (Content::CopyOf(entry.into_path()), files::mode(&found)),
                );
            } else {
                leave_out(entry.path(), "which is no regular file");
            }
            if folder.0.len() > MOST_FILES || bytes > MOST_BYTES {
                return Err(dropped(format!(
                    "it is past the limit of {MOST_FILES} files or 1 GiB; copy it by hand"
                )));
            }
        }
        Ok(folder)
    }

    /// Puts `text` at `path`, with the mode of the file that it replaces.
    pub(super) fn put(&mut self, path: impl Into<PathBuf>, text: String) {
        let path = path.into();
        let mode = self.0.get(&path).map_or(files::SHARED, |(_, mode)| *mode);
        self.0.insert(path, (Content::Text(text), mode));
    }

    pub(super) fn put_json(&mut self, path: &str, value: &Value) {
        self.put(path, format!("{value:#}\n"));
    }

    pub(super) fn put_folder(&mut self, path: &Path, inner: Self) {
        self.0.extend(
            inner.0.into_iter().map(|(relative, content)| (path.join(relative).iter().collect(), content)),
        );
    }

    pub(super) fn remove(&mut self, path: impl AsRef<Path>) {
        self.0.retain(|own, _| !own.starts_with(&path));
    }
}
