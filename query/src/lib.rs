//! One selection, and every question on it. None of them waits for an import.

mod events;
mod files;
mod filter;
mod join;
mod list;
pub mod prices;
mod revision;
pub mod search;
mod status;
mod transcript;
pub mod usage;

use annals_rebuild::Archive;

pub use self::events::LogEntry;
pub use self::files::{FileVersion, Original};
pub use self::filter::{Bound, Filter};
pub use self::list::Sort;
pub use self::revision::Revision;
pub use self::status::{Holding, Status};
pub use self::transcript::Transcript;

/// An archive, with the questions that it answers.
#[derive(Clone)]
pub struct Queries(pub Archive);

impl std::ops::Deref for Queries {
    type Target = Archive;

    fn deref(&self) -> &Archive {
        &self.0
    }
}
