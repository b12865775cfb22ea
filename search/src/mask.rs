//! How a reader that must not see secrets has them hidden. What a secret is, only that reader knows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use annals_model::Title;
use serde_json::Value;

use super::findings::{self, Secrets};
use super::scan::Stored;
use super::schema::SEGMENT_LIST;

#[derive(Clone, Copy)]
pub struct Rules {
    /// Tells these rules from all others. Without it, nothing is kept for the next reader.
    pub edition: Option<u64>,
    /// Whether new findings are saved for the next reader. Saved ones are used either way.
    pub keeps_findings: bool,
    pub secrets_in: fn(Stored<'_>) -> Vec<String>,
    /// Hides these, besides the secrets that a text gives away by itself.
    pub knowing: fn(&BTreeSet<String>) -> Box<dyn Hide>,
}

pub trait Hide: Send + Sync {
    fn text(&self, text: &str) -> String;
    /// Hides the secrets in a block's text, or in a tool's input.
    fn part(&self, part: &mut Value);
    fn title(&self, title: &mut Title);
}

/// Knows the secrets of all conversations, as the index had them when it was opened.
#[derive(Clone)]
pub struct Mask(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    segment_list: Vec<u8>,
    secrets: Secrets,
    hider: Box<dyn Hide>,
    ignorant: Box<dyn Hide>,
}

impl Mask {
    /// Reads the text that nobody has read for secrets yet, on all threads.
    pub fn open(folder: &Path, rules: Rules) -> tantivy::Result<Self> {
        let segment_list = segment_list(folder);
        let secrets = findings::secrets(folder, rules.edition, rules.keeps_findings, rules.secrets_in)?;
        let hider = (rules.knowing)(&secrets.keys().cloned().collect());
        let ignorant = (rules.knowing)(&BTreeSet::new());
        Ok(Self(Arc::new(Shared { folder: folder.to_owned(), segment_list, secrets, hider, ignorant })))
    }

    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// For any text of the archive.
    pub fn hider(&self) -> &dyn Hide {
        &*self.0.hider
    }

    /// Whether a line of a secret is hidden also where nothing marks it.
    pub fn hides(&self, line: &str) -> bool {
        self.hider().text(line) != line
    }

    /// Masks what the reader typed. That uses no known secret, or it would tell whether a guess is right.
    pub fn typed(&self, text: &str) -> String {
        self.0.ignorant.text(text)
    }

    /// Whether the index is still as it was.
    pub fn is_current(&self) -> bool {
        segment_list(&self.0.folder) == self.0.segment_list
    }
}

fn segment_list(folder: &Path) -> Vec<u8> {
    fs::read(folder.join(SEGMENT_LIST)).unwrap_or_default()
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}
