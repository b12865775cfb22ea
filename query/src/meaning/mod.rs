//! Finding by meaning: which model is in use, the vectors of each conversation, and how near they are to a question.
//!
//! The model only ever sees masked text, so no vector can give a secret away.

mod choice;
mod embed;
mod embedded;
mod error;
mod nearness;
mod passages;
mod state;

pub use self::choice::Choice;
pub use self::embed::EmbedReport;
pub use self::error::Error;
pub(crate) use self::nearness::{Near, Nearness};
pub use self::state::State;
