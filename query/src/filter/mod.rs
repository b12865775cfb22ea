//! The one selection of conversations: how it is written, and what it means.

mod bound;
mod candidates;
mod choose;
mod criteria;
mod marks;
mod names;
mod notes;
mod steps;

pub use self::bound::Bound;
pub(crate) use self::candidates::is_same_commit;
pub(crate) use self::choose::Chooser;
pub use self::criteria::{Criterion, Filter, KINDS};
pub use self::marks::{Hidden, MarkFilter};
pub(crate) use self::marks::{automated, out_of_sight};
pub(crate) use self::steps::{Deed, Step, Works, pull_request_name};
