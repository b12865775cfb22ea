//! Ranks whole conversations by words that a person half remembers.
//!
//! It keeps no index of its own. The postings of what was said are summed by conversation when asked, and a
//! word's other forms are looked up in the dictionary. So an import pays nothing for it.
//!
//! Behind a mask the postings only propose: a word is known, and a conversation scores, by masked text alone.

mod forms;
mod mentions;
mod passages;
mod ranking;
mod reading;
mod score;
#[cfg(test)]
mod tests;
mod words;

pub use self::mentions::Reader;
pub use self::ranking::Finder;
pub use self::reading::{Correction, Meaning, Reading};
pub use self::score::Fit;
