//! Finds sessions, and reads them as turns from which a copy can be written.
//!
//! No transcript format is parsed here. Planning hands the first lines of a file to its client's parser,
//! and applying reads the conversation from the archive.

mod archived;
mod copy;
pub(crate) mod find;
pub(crate) mod turns;

pub(crate) use self::archived::Transcript;
pub(crate) use self::copy::{Copied, Copy, Version};
pub(crate) use self::turns::Turn;
