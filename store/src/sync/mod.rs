//! Exchanges `raw/` with a folder or a bucket. `docs/sync.md` specifies what a remote holds.

mod error;
mod location;

pub use self::error::RemoteError;
pub use self::location::{Access, Location};
