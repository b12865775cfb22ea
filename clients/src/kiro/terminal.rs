//! The terminal's second generation: a log of entries, and the session's state beside it.

use annals_model::event::Millis;
use serde_json::Value;

use super::tools;
use crate::kit::*;

pub(super) const LOGS: &[&str] = &["sessions/cli/{session}.jsonl"];

records! { "snake_case";
    struct Entry { kind, data: Data }
    struct Data { message_id, content: Part, meta: Meta, summary }
    struct Meta { timestamp }
    struct State { cwd, title, created_at, parent_session_id, session_created_reason, session_state: Inner }
    struct Inner { rts_model_state: Inner, model_info: Inner, model_id }
}
records! { "camelCase";
    struct Part { kind, data: Detail }
    struct Detail { text, tool_use_id, name, input = Value, status, content: Output, format = Value, source = Value }
    struct Output { data = Value, kind }
}

pub(super) fn entry(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(line)?;
    let data = entry.data.object().unwrap_or_default();
    out.record.id = data.message_id.filled().map(Key::of);
    out.record.time =
        data.meta.object().and_then(|it| Some(Millis(it.timestamp.number()?.saturating_mul(1000))));
    let (results, said): (Vec<_>, Vec<_>) =
        data.content.objects().partition(|it| it.kind.as_str() == "toolResult");
    out.add(Role::Tool, results.into_iter().filter_map(|it| it.data.object()).flat_map(Detail::result));
    let said = said.into_iter().filter_map(Part::block);
    match entry.kind.as_str() {
        "Prompt" | "ToolResults" => out.add(Role::User, said),
        "AssistantMessage" => out.add(Role::Assistant, said),
        kind @ ("Compaction" | "Clear") => {
            out.add(Role::Context, data.summary.string().map(Block::text));
            out.state(StateKind::Compaction, kind, None);
        }
        kind => out.state(StateKind::Unknown, kind, None),
    }
    Ok(())
}

impl Part<'_> {
    fn block(self) -> Option<Block> {
        let Loose::Object(it) = self.data else { return self.data.string().map(Block::text) };
        match self.kind.as_str() {
            "toolUse" => Some(tools::call(it.tool_use_id, it.name, it.input)),
            "thinking" => it.text.string().map(Block::reasoning),
            "image" => tools::image(&Value::from_iter([("format", it.format), ("source", it.source)])),
            _ => None,
        }
    }
}

impl Detail<'_> {
    fn result(self) -> Vec<Block> {
        let (images, rest): (Vec<_>, Vec<_>) =
            self.content.objects().partition(|it| it.kind.as_str() == "image");
        let mut blocks =
            tools::result(self.tool_use_id, self.status.as_str(), rest.into_iter().map(|it| it.data));
        blocks.extend(images.iter().filter_map(|it| tools::image(&it.data)));
        blocks
    }
}

pub(super) fn state(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let state: State<'_> = serde_json::from_str(document)?;
    out.record.time = state.created_at.time();
    // The reason is `subagent` for ordinary sessions too, which have no parent.
    let mut forked_from = state.parent_session_id.string();
    let parent = forked_from.take_if(|_| matches!(state.session_created_reason.as_str(), "" | "subagent"));
    out.session(Session { parent, forked_from, project: state.cwd.string(), ..Session::default() });
    state.title.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Generated));
    let model = state.session_state.object().and_then(|it| it.rts_model_state.object()?.model_info.object());
    out.state(StateKind::ModelSelection, "model_id", model.and_then(|it| it.model_id.string()));
    Ok(())
}
