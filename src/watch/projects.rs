//! The projects that the archive knows, of which only those with history inside are followed.

use std::time::{Duration, Instant};

use annals_ingest::discover::{Project, in_projects};
use annals_rebuild::ImportOptions;

use super::RESCAN;

#[derive(Default)]
pub(super) struct Projects {
    known: Vec<String>,
    /// Those that had history when all were last looked in.
    inhabited: Vec<String>,
    searched: Option<Instant>,
}

impl Projects {
    /// Takes what an import has told. Returns whether that is news.
    pub(super) fn learn(&mut self, known: Vec<String>) -> bool {
        let is_news = self.known != known;
        if is_news {
            *self = Self { known, ..Self::default() };
        }
        is_news
    }

    /// Most projects have no history inside, so they get no watch, and a look only with each rescan.
    pub(super) fn with_history(&mut self, options: &ImportOptions) -> Vec<Project> {
        let is_due = self.until_due().is_zero();
        let projects = if is_due { &self.known } else { &self.inhabited };
        let inside = |homes| in_projects(&options.clients, homes, projects, &options.excluded);
        let found = Vec::from_iter(options.homes.iter().flat_map(inside));
        if is_due {
            self.inhabited = found.iter().map(|project| project.path.clone()).collect();
            self.searched = Some(Instant::now());
        }
        found
    }

    pub(super) fn until_due(&self) -> Duration {
        self.searched.map_or(Duration::ZERO, |time| RESCAN.saturating_sub(time.elapsed()))
    }

    /// Has the next look go through all of them.
    pub(super) fn search_again(&mut self) {
        self.searched = None;
    }
}
