//! A path in the config file that may stand for several folders.

use std::path::PathBuf;

use glob::Pattern;

/// An absolute path, in which `*` is any text within one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Folders(pub PathBuf);

impl Folders {
    /// The folders that fit now. A plain path stands for itself, also if it does not exist yet.
    pub(crate) fn list(&self) -> Vec<PathBuf> {
        let Some(text) = self.0.to_str().filter(|text| text.contains('*')) else {
            return vec![self.0.clone()];
        };
        let pattern = Vec::from_iter(text.split('*').map(Pattern::escape)).join("*");
        glob::glob(&pattern).into_iter().flatten().flatten().filter(|path| path.is_dir()).collect()
    }
}
