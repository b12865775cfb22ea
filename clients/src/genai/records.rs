//! The fields of messages, and of the session files that hold them.

use serde_json::Value;

use crate::kit::*;

records! { "camelCase";
    /// Its `parts` are a string, a part, or a list of either.
    pub(crate) struct Content { role, parts: Part }
    pub(crate) struct Part {
        text, thought, function_call: Function, function_response: Function, inline_data: Media, file_data: Media,
    }
    /// A call, or the response to one. Each tool gives `args` and `response` a shape of its own.
    pub(crate) struct Function { id, name, args = Value, response = Value, parts: Part }
    pub(crate) struct Media { mime_type, data, file_uri }
    /// What the client showed the person of a result, where that has a structure.
    pub(crate) struct Display {
        r#type, exit_code, output, error, truncated, file_diff, file_diff_truncated, file_name, file_path,
    }

    /// A header, a message, or a change to those before it. Only the fields tell which.
    pub(super) struct Entry {
        session_id, project_hash, start_time, kind, directories, summary,
        id, timestamp, r#type, content: Part, display_content: Part, thoughts: Thought, tool_calls: Call,
        tokens: Tokens, model,
        #[serde(rename = "$set")] set: Set,
        #[serde(rename = "$rewindTo")] rewind_to,
        #[serde(rename = "$patch")] patch: Patch,
    }
    pub(super) struct Set { session_id, summary, directories, messages: Entry }
    /// A patch also rewrites messages into what the model is sent, which repeats them and so is not read.
    pub(super) struct Patch { remove_ids }
    pub(super) struct Thought { subject, description }
    pub(super) struct Call { id, name, args = Value, status, result: Part, result_display: Display, agent_id }
    pub(super) struct Tokens { input, output, cached, thoughts, tool, total }
}
