//! The fields of a transcript's lines.

use annals_model::content::Image;
use serde_json::value::RawValue;

use crate::kit::*;

records! { "camelCase";
    /// Those of every type of record together, since `type` may come after the large ones.
    pub(super) struct Line {
        r#type, subtype, uuid, parent_uuid, logical_parent_uuid, timestamp, is_sidechain,
        session_id, request_session_id, forked_from: Source, annals_origin, cwd, git_branch, version, entrypoint,
        worktree_session: Source, message: Body, is_meta, is_compact_summary, origin: Source, request_id,
        requested_model, tool_use_result: Outcome, tool_denial_kind, attachment: Attachment, rendered: Prose,
        content, data: Progress, custom_title, ai_title, summary, leaf_uuid, mode, permission_mode, pr_url,
        attribution_skill,
        #[serde(rename = "costUSD")] cost, #[serde(rename = "totalCostUSD")] total_cost,
    }
    /// Where a message, a fork or a worktree came from.
    pub(super) struct Source { kind, session_id, original_cwd }

    /// The few fields of `toolUseResult` that the result itself lacks. The rest is a second copy of it.
    pub(super) struct Outcome {
        r#type, status, interrupted, agent_id, file_path, structured_patch: Hunk, git_operation: Git,
        persisted_output_path,
    }
    pub(super) struct Hunk { old_start, old_lines, new_start, new_lines, lines }
    pub(super) struct Git { commit: Git, sha }

    pub(super) struct Attachment {
        r#type, prompt: Part, command_mode, origin: Source, is_meta, sent: Request, came: Request, filename,
        stderr: Prose, blocking_error: Prose, content: Prose, text: Prose, snippet: Prose, plan_content: Prose,
        system_prompt: Prose, added_lines: Prose, added_blocks: Prose, files: Prose, skills: Prose, memories: Prose,
    }
    /// Readable text, at whatever depth an attachment keeps it.
    pub(super) struct Prose {
        path, uri, text, message, blocking_error, content: Prose, file: Prose, diagnostics: Prose,
    }

    /// The `data` of a `progress` record, which may embed a line of a subagent's transcript.
    pub(super) struct Progress { r#type, message: Embedded }
    pub(super) struct Embedded { uuid, request_id, requested_model, message: Request }
    /// A request or its answer, without the content.
    pub(super) struct Request { id, request_id, model, usage: Tokens }
}

records! { "snake_case";
    pub(super) struct Body { id, model, content: Part, usage: Tokens, diagnostics: Diagnostics }
    pub(super) struct Diagnostics { cache_miss_reason: Diagnostics, r#type }
    /// A content block of any type.
    pub(crate) struct Part {
        r#type, text, thinking, source: Media, id, name, input = Option<&'a RawValue>, tool_use_id, content: Part,
        is_error, tool_name, title, url, stdout, error_code,
    }
    pub(crate) struct Media { r#type, media_type, data, url }
    pub(super) struct Tokens {
        input_tokens, cache_read_input_tokens, cache_creation_input_tokens, output_tokens, speed,
        cache_creation: Lifetimes, iterations: Tokens, r#type, model,
    }
    pub(super) struct Lifetimes { ephemeral_1h_input_tokens }
}

impl<'a> From<Loose<'a>> for Prose<'a> {
    fn from(text: Loose<'a>) -> Self {
        Self { text, ..Self::default() }
    }
}

impl<'a> From<Loose<'a>> for Part<'a> {
    fn from(text: Loose<'a>) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Part<'_> {
    /// The block as text or an image, unless it holds nothing readable.
    pub(crate) fn into_block(self) -> Option<Block> {
        let Some(Media { r#type, media_type, data, url }) = self.source.object() else {
            return self.text.string().map(Block::text);
        };
        Some(match (self.r#type.as_str(), r#type.as_str()) {
            ("image", "base64") => {
                Block::Image(Image::embedded(media_type.into_string(), data.into_string()))
            }
            ("image", _) => Block::Image(Image::from_url(url.as_str())),
            (_, "text") => Block::text(data.into_string()),
            (kind, _) => Block::text(format!("[{kind}: {}]", media_type.filled().unwrap_or(url.as_str()))),
        })
    }
}
