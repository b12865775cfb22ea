//! Sentence models: fetching one, and turning a text into a vector on this machine's processor.
//!
//! Only [`Hub`] uses the network, and it is given no text. This crate knows nothing of archives.

mod error;
mod folder;
mod hub;
mod model;
mod network;
mod vector;
mod vocabulary;

pub use self::error::{Error, Result};
pub use self::hub::{Hub, Repository};
pub use self::model::{Fingerprint, Model};
pub use self::vector::Vector;
