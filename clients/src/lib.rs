//! The supported clients, a folder for each, and what they share.
//!
//! Parsing is a pure function of one record and its file's path, so it can start at any record, run in
//! parallel and be repeated for display. Whatever needs several records (branches, forks, running totals)
//! happens in [`Client::assemble`].

mod claude_code;
mod client;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
mod genai;
mod homes;
mod json;
mod loose;
mod opencode;
mod pi;
mod qwen_code;
pub mod read;
pub mod rows;
mod settings;
#[cfg(test)]
mod testing;
mod tree;

pub use self::client::{Client, Encoding, FileKind, Framing, Grouping, Root, Skip};
pub use self::homes::Homes;

/// Every client, in the order in which they are shown.
pub static CLIENTS: &[&dyn Client] = &[
    &qwen_code::QwenCode,
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &opencode::OpenCode,
    &cursor::Cursor,
    &copilot_cli::CopilotCli,
    &pi::Pi,
];

/// The client with this source id.
pub fn client(id: &str) -> Option<&'static dyn Client> {
    CLIENTS.iter().copied().find(|client| client.id() == id)
}
