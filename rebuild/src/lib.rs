//! An archive as a whole: importing into it, deriving its views and search index, and querying them.
//!
//! Everything goes through [`Archive`]. This crate knows the events, but no client's JSON, and never prints.

mod archive;
mod assemble;
mod compact;
pub mod config;
mod entry;
mod error;
pub mod export;
mod forget;
mod import;
pub mod markup;
mod model;
mod pipeline;
pub mod prices;
mod query;
mod reparse;
mod restore;
pub mod search;
pub mod secrets;
mod sync;
pub mod usage;
mod verify;
mod views;

pub use annals_ingest::discover::Remark;

pub use self::archive::{Archive, Progress};
pub use self::compact::CompactReport;
pub use self::error::{Error, Result};
pub use self::forget::{Erasure, Forks};
pub use self::import::{ImportOptions, ImportReport, SourceReport};
pub use self::model::{Conversation, ConversationId, Id, Message, MessageId, Span};
pub use self::query::events::LogEntry;
pub use self::query::files::{FileVersion, Original};
pub use self::query::filter::{Bound, Filter};
pub use self::query::list::Sort;
pub use self::query::revision::Revision;
pub use self::query::status::{Holding, Sizes, Status};
pub use self::query::transcript::Transcript;
pub use self::reparse::{ConversationChange, ReparseOptions, ReparseReport};
pub use self::restore::{RestoreReport, RestoreTarget};
pub use self::sync::SyncReport;
pub use self::verify::{Affected, Area, Gap, Problem, Spares, Verification};
pub use self::views::rows::Problems;
