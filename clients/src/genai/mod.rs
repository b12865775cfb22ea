//! What Qwen Code and Gemini CLI have in common. One is a fork of the other, and both keep messages as the
//! parts of Google's GenAI API.

pub(super) mod checkpoint;
mod cut;
pub(super) mod message;
pub(super) mod parts;
pub(super) mod prompt;
pub(super) mod prompt_log;
pub(super) mod records;
pub(super) mod tokens;
pub(super) mod tools;

pub(crate) use self::prompt::INJECTED;
use crate::kit::*;

pub(super) const SECRETS: Rule = Rule::skip(
    Skip::SECRET,
    &[
        "settings.json*",
        ".env",
        "oauth_creds.json",
        "google_accounts.json",
        "*-credentials.json",
        "*-oauth-tokens.json",
    ],
);
pub(super) const CHECKPOINTS: Rule =
    Rule::document(checkpoint::PATHS, Group::Header, checkpoint::parse).split_by(checkpoint::split);
pub(super) const PROMPT_LOGS: Rule =
    Rule::document(prompt_log::PATHS, Group::PerRecord, prompt_log::parse).split_by(prompt_log::split);
