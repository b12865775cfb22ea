//! The supported clients, a folder for each.

mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
mod genai;
mod loose;
mod opencode;
mod pi;
mod qwen_code;
mod settings;
mod tree;

use crate::Client;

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
