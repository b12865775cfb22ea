//! Checks every stored byte, the log and the views, and mends what can be mended.
//!
//! `raw/` is judged by itself, never through the views, so that damage in one cannot hide damage in the other.

mod catalog;
mod check;
mod derived;
mod log;
mod losses;
mod repair;
mod report;
mod rescue;
mod versions;

pub use self::check::verify;
pub(crate) use self::losses::{has_lost_exclusions, note_lost_elsewhere};
pub use self::repair::{Spares, repair};
pub use self::report::{Affected, Area, Gap, Problem, Verification};
