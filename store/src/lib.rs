//! The bytes of an archive.

mod time;

pub use time::Millis;
