//! The files beside a session's updates.

use super::{INJECTED, TOOLS, project};
use crate::kit::parts::Call;
use crate::kit::*;

pub(super) const TERMINALS: &[&str] = &["sessions/*/{session}/terminal/*.log"];

records! { "snake_case";
    struct Summary {
        info: Info, generated_title, title_is_manual, session_summary, session_kind, agent_name, parent_session_id,
        created_at, forked_at, head_branch, current_model_id,
    }
    struct Info { cwd }
    struct Subagent { child_cwd, description }
    struct Prompt { session_id, timestamp }
    struct Sent { r#type, content: Part, summary: Part, tool_calls: Call, tool_call_id, model_id, synthetic_reason }
}

/// Its time is when the session began, and so when a fork took over.
pub(super) fn summary(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let summary: Summary<'_> = serde_json::from_str(document)?;
    out.record.time = summary.forked_at.time().or(summary.created_at.time());
    out.session(Session {
        project: summary.info.object().and_then(|info| info.cwd.string()),
        branch: summary.head_branch.string(),
        forked_from: summary.parent_session_id.string(),
        agent: summary
            .session_kind
            .as_str()
            .starts_with("subagent")
            .then(|| summary.agent_name.into_string()),
        ..Session::default()
    });
    if summary.session_kind.as_str() == "headless" {
        out.link(Link::Automated);
    }
    out.state(StateKind::ModelSelection, "summary", summary.current_model_id.string());
    let origin = if summary.title_is_manual.is_true() { TitleOrigin::Chosen } else { TitleOrigin::Generated };
    let title = summary.generated_title.string().or(summary.session_summary.string());
    title.into_iter().for_each(|title| out.title(title, origin));
    Ok(())
}

/// Only this file, in the parent's folder, says whose subagent a session is.
pub(super) fn subagent(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Subagent { child_cwd, description } = serde_json::from_str(document)?;
    let parent = place.get("parent").map(str::to_owned);
    out.session(Session { parent, project: child_cwd.string(), ..Session::default() });
    description.string().into_iter().for_each(|title| out.title(title, TitleOrigin::Summary));
    Ok(())
}

pub(super) fn prompt(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Prompt { session_id, timestamp } = serde_json::from_str(line)?;
    out.group = Some(session_id.string().ok_or_else(|| Damage("the entry names no session".to_owned()))?);
    out.record.time = timestamp.time();
    out.state(StateKind::Other, "prompt", None);
    Ok(())
}

/// All that one command printed.
pub(super) fn terminal(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    output::parse(&output::end_of(place.path, 1), text, out);
    Ok(())
}

/// A line of `chat_history.jsonl`, which has what the model gets, without times or tokens.
pub(super) fn sent(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let sent: Sent<'_> = serde_json::from_str(line)?;
    let mut blocks = parts::blocks(sent.content, &TOOLS);
    match sent.r#type.as_str() {
        "user" if !sent.synthetic_reason.is_present() => {
            out.project(project(place));
            let saved = saved_images(&blocks);
            INJECTED.add(blocks, out);
            images::attach(Role::User, saved, out);
        }
        "assistant" => {
            blocks.extend(sent.tool_calls.objects().map(|call| call.block(&TOOLS)));
            out.reply(blocks, sent.model_id.string());
        }
        "reasoning" => {
            out.add(
                Role::Assistant,
                sent.summary.objects().filter_map(|it| it.text.string()).map(Block::reasoning),
            );
        }
        "tool_result" => {
            let result = ToolResult { id: sent.tool_call_id.into_string(), ..ToolResult::default() };
            out.add(Role::Tool, TOOLS.result("", result, blocks));
        }
        _ => out.add(Role::Context, blocks),
    }
    Ok(())
}

/// The images that a prompt lists, unless it holds them itself. A model that cannot see gets only their paths.
fn saved_images(prompt: &[Block]) -> Vec<String> {
    let mut names = Vec::new();
    for block in prompt {
        match block {
            Block::Image(_) => return Vec::new(),
            Block::Text { text } => {
                let list = between(text, "<image_files>", "</image_files>").map_or("", |[_, list, _]| list);
                names.extend(list.lines().filter_map(images::name_in).map(str::to_owned));
            }
            _ => {}
        }
    }
    names
}
