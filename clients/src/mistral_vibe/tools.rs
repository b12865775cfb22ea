//! What both formats share: the tools, and how tokens are counted.

use annals_model::content::Change;
use annals_model::event::Usage;
use serde_json::Value;

use crate::kit::*;

pub(super) const TOOLS: Tools = Tools {
    read: &["read_file", "read", "file_system.read_file"],
    edit: &["edit", "search_replace", "file_system.search_replace"],
    write: &["write_file", "file_system.write_file"],
    shell: &["bash", "git_bash", "powershell", "file_system.bash"],
    subagent: &["task", "subagent.spawn"],
    path: &["file_path", "path"],
    old: &["old_string", "old_str"],
    new: &["new_string", "new_str", "content"],
    edits: &["content"],
    ..Tools::NONE
};

pub(super) fn call(id: String, name: String, input: Value) -> Block {
    let mut call = TOOLS.call(id, name, input);
    if let ("search_replace", Some(blocks), [change]) =
        (&*call.name, call.input["content"].as_str(), &call.changes[..])
    {
        let in_file = |block| Change { path: change.path.clone(), ..block };
        call.changes = patch::search_and_replace(blocks).into_iter().map(in_file).collect();
    }
    Block::ToolCall(call)
}

/// From the input, its cached part and the output.
pub(super) fn usage(counts: [&Loose<'_>; 3]) -> Usage {
    let [input, cache_read, output] = counts.map(Loose::or_zero);
    Counting(Input::WithCacheReads, Output::WithReasoning).usage(Counts {
        input,
        cache_read,
        output,
        ..Counts::default()
    })
}
