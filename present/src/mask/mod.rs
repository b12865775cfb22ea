//! The gate out of the archive. Exports and MCP take only what is [`Masked`], and only a [`Masker`] makes that.
//!
//! A value is masked whole and with its structure. Whatever is cut, joined or rendered comes after.

mod archive;
mod covers;
mod masker;
mod maskers;
mod people;
mod repeats;
#[cfg(test)]
mod tests;
mod values;

pub use self::archive::{MaskedArchive, MaskedTranscript};
pub use self::masker::{Maskable, Masked, Masker, Masking, Secrets};
pub(crate) use self::maskers::Maskers;
pub use self::maskers::RULES;
pub use self::people::People;
