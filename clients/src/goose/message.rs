//! The content of a message, which is the same in the database and in the older files.

use annals_model::content::Image;
use serde_json::Value;

use crate::kit::*;

pub(super) const INJECTED: Injected = Injected { tags: &["turn-context", "info-msg"], ..Injected::NONE };
const TOOLS: Tools = Tools {
    read: &["read", "read_image", "developer__read"],
    edit: &["edit", "developer__edit", "developer__text_editor"],
    write: &["write", "developer__write"],
    shell: &["shell", "developer__shell"],
    subagent: &["delegate", "summon__delegate", "subagent", "subagent__execute_task"],
    path: &["path"],
    old: &["before", "old_str"],
    new: &["after", "new_str", "content", "file_text"],
    patch: &["diff"],
    exit_code: ExitCode::LastLine("Command exited with code "),
    ..Tools::NONE
};

records! { "camelCase";
    pub(super) struct Metadata { user_visible, inference: Inference }
    pub(super) struct Inference { requested_model }
    /// A block of a message or of a result. It also stands for a whole result, which was once only its blocks.
    pub(super) struct Content {
        r#type, id, text, thinking, data, mime_type, #[serde(alias = "msg")] message, tool_call: Request,
        tool_result: Outcome, resource: Content, annotations: Annotations, content: Content, is_error,
    }
    pub(super) struct Request { value: Call, error }
    pub(super) struct Call { name, arguments = Value }
    pub(super) struct Outcome { value: Content, error }
    pub(super) struct Annotations { audience }
}

pub(super) fn add(
    role: &str,
    content: Loose<'_, Content<'_>>,
    metadata: Loose<'_, Metadata<'_>>,
    out: &mut Parsed,
) {
    let Metadata { user_visible, inference } = metadata.object().unwrap_or_default();
    let (mut said, mut results, mut notices) = (Vec::new(), Vec::new(), Vec::new());
    for block in content.objects() {
        match block.r#type.as_str() {
            "toolResponse" => results.extend(result(block)),
            "toolRequest" | "frontendToolRequest" => said.push(call(block)),
            "thinking" | "reasoning" => {
                said.extend(block.thinking.string().or(block.text.string()).map(Block::reasoning))
            }
            "text" | "image" => said.extend(plain(block)),
            "redactedThinking" | "toolConfirmationRequest" | "actionRequired" | "document" => {}
            other if block.message.filled().is_none() => out.state(StateKind::Unknown, other, None),
            _ => notices.extend(block.message.string().map(Block::text)),
        }
    }
    out.add(Role::Tool, results);
    if matches!(user_visible, Loose::Flag(false)) && !said.iter().any(|it| matches!(it, Block::ToolCall(_))) {
        out.add(Role::Context, said);
    } else if role == "assistant" {
        out.reply(said, inference.object().and_then(|it| it.requested_model.string()));
    } else {
        INJECTED.add(said, out);
    }
    out.add(Role::Context, notices);
}

fn plain(block: Content<'_>) -> Option<Block> {
    match block.r#type.as_str() {
        "image" => Some(Block::Image(Image::embedded(block.mime_type.as_str(), block.data.string()?))),
        "resource" => block.resource.object()?.text.string().map(Block::text),
        _ => block.text.string().map(Block::text),
    }
}

fn call(block: Content<'_>) -> Block {
    let Request { value, error } = block.tool_call.object().unwrap_or_default();
    let Call { name, arguments } = value.object().unwrap_or_default();
    let input = error.string().map_or(arguments, Value::from);
    Block::ToolCall(TOOLS.call_by_command(block.id.into_string(), name.into_string(), input))
}

fn result(block: Content<'_>) -> Vec<Block> {
    let Outcome { value, error } = block.tool_result.object().unwrap_or_default();
    let (content, is_error) = match value {
        Loose::Object(whole) => (whole.content, whole.is_error.is_true()),
        blocks => (blocks, false),
    };
    // Tools give their output twice: for the model, and for the screen.
    let is_for_model = |block: &Content<'_>| {
        let audience = block.annotations.as_object().map(|it| it.audience.as_list()).unwrap_or_default();
        audience.is_empty() || audience.iter().any(|it| it.as_str() == "assistant")
    };
    let failed = is_error || error.is_present();
    let result =
        ToolResult { id: block.id.into_string(), text: error.into_string(), failed, ..ToolResult::default() };
    // A result does not name its tool, and only the shell's ends in an exit code.
    TOOLS.result("shell", result, content.objects().filter(is_for_model).filter_map(plain).collect())
}
