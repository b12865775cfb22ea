//! One selection, and every question on it. None of them waits for an import.

mod accounts;
mod events;
mod files;
mod filter;
pub mod find;
mod join;
mod labels;
mod list;
mod masking;
pub mod meaning;
mod parents;
mod paths;
pub mod prices;
mod project_list;
mod projects;
mod queries;
mod reading;
mod revision;
pub mod search;
mod status;
mod texts;
mod transcript;
pub mod usage;

pub use annals_rebuild::views::rows::Charge;
pub use annals_rebuild::{Error, Progress, Result};

pub use self::accounts::Account;
pub use self::events::LogEntry;
pub use self::files::{FileVersion, Original, Versions};
pub use self::filter::{Bound, Criterion, Filter, KINDS};
pub use self::labels::Labels;
pub use self::list::Sort;
pub use self::paths::last_part;
pub use self::project_list::ProjectSummary;
pub use self::projects::{NOT_RECORDED, Project, checkout_name};
pub use self::queries::Queries;
pub use self::reading::{Extent, Pick, Reason, Tools, shorten};
pub use self::revision::Revision;
pub use self::status::{Holding, Status};
pub use self::texts::{Sighting, Stored};
pub use self::transcript::{Branches, Transcript};
