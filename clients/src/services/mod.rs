//! Chat services. They keep no history on this machine, so theirs comes in [exports](crate::exports).

mod chat;
pub(crate) mod chatgpt;
pub(crate) mod claude_ai;
pub(crate) mod gemini_takeout;
mod images;
#[cfg(test)]
mod tests;

pub use self::gemini_takeout::CARD;
pub use self::images::image_path;
