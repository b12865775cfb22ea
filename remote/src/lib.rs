//! Exchanges `raw/` with a folder or a bucket. `docs/sync.md` specifies what a remote holds.
//!
//! Each side packs its chunks, captures and tombstones as it likes, and only those that the other lacks move.

mod batch;
mod catalog;
mod contents;
mod error;
mod exchange;
mod folders;
mod key;
mod limits;
mod location;
mod memory;
mod objects;
mod parallel;
mod progress;
mod remote;
mod shelf;
mod unlock;

pub use self::error::{Error, Result};
pub use self::exchange::{Admitted, Exchange, Traffic};
pub use self::folders::discard_incoming;
pub use self::limits::Limits;
pub use self::location::{Access, Location};
pub use self::progress::{Stage, Watch};
pub use self::remote::Remote;
pub use self::unlock::{Create, Unlock};
