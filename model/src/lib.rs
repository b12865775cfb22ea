//! The types that every other crate speaks in: events, threads, conversations, hashes and times.
//!
//! Nothing here opens a file.

pub mod content;
mod conversation;
pub mod event;
pub mod hash;
pub mod thread;
mod time;

pub use self::conversation::{Conversation, ConversationId, Id, Message, MessageId, Span};
pub use self::hash::{CaptureId, FileKey, Hash};
pub use self::time::Millis;
