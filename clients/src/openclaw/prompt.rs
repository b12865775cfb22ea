//! Parts a typed message from what the gateway puts around it.

use crate::kit::*;

pub(super) const INJECTED: Injected = Injected {
    tags: &["active_memory_plugin", "relevant-memories"],
    openings: &["[Subagent Context]"],
    notices: &[
        "A new session was started via /new",
        SCHEDULED[0],
        SCHEDULED[1],
        SCHEDULED[2],
        "Pre-compaction memory flush.",
        "[Inter-session message]",
        "[System Message]",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
        "OpenClaw runtime context",
    ],
    typed: &[("[Subagent Task]:", ""), (TASK, "")],
};
const TASK: &str = "[Subagent Task]";
const AFTER_TASK: &str = "\n\nBegin. Execute the assigned task to completion.";
/// The notices with which a schedule wakes the agent.
const SCHEDULED: [&str; 3] = ["Read HEARTBEAT.md", "[OpenClaw heartbeat", "[cron:"];
/// How the line ends that opens a block of facts about the chat or the sender.
const LABEL_ENDS: [&str; 3] = ["⟦openclaw:ctx⟧", "(untrusted metadata):", "(untrusted, for context):"];
/// What opens the facts that follow the message.
const TRAILERS: [&str; 3] = ["\nContext: ⟦openclaw:ctx⟧", "\nUntrusted context (metadata", "\n[message_id: "];

pub(super) fn add(mut blocks: Vec<Block>, out: &mut Parsed) {
    let mut context = Vec::new();
    if let Some(Block::Text { text }) = blocks.first() {
        let rest = without_prefaces(text);
        if SCHEDULED.iter().any(|notice| rest.trim_start().starts_with(notice)) {
            out.link(Link::Automated);
        }
        let after_task = rest.rfind(AFTER_TASK).filter(|_| rest.contains(TASK));
        let end =
            TRAILERS.iter().filter_map(|mark| rest.find(mark)).chain(after_task).min().unwrap_or(rest.len());
        if end < text.len() {
            context.extend([&text[..text.len() - rest.len()], &rest[end..]].into_iter().filter_map(trimmed));
            let typed = trimmed(&rest[..end]);
            blocks.splice(..1, typed);
        }
    }
    let is_task = matches!(blocks.first(), Some(Block::Text { text }) if text.contains(TASK));
    let (injected, typed) = INJECTED.part(blocks);
    if is_task && let Some(Block::Text { text }) = typed.first() {
        out.link(Link::Delegated(Key::of(text.trim())));
    }
    out.add(Role::Context, context.into_iter().chain(injected));
    out.add(Role::User, typed);
}

pub(super) fn without_prefaces(text: &str) -> &str {
    std::iter::successors(Some(text), |rest| after_preface(rest.trim_start())).last().unwrap_or(text)
}

/// What follows the block of facts, the system event or the stamp that opens `text`.
fn after_preface(text: &str) -> Option<&str> {
    let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
    if LABEL_ENDS.iter().any(|end| line.trim_end().ends_with(end)) {
        let end = if rest.starts_with("```json") { "\n```" } else { "\n\n" };
        return Some(rest.split_once(end).map_or("", |(_, rest)| rest));
    }
    if line.starts_with("System: [") || line.starts_with("System (untrusted): [") {
        return Some(rest);
    }
    // `[Thu 2026-04-02 20:53 UTC]`, in which a channel and a sender may stand for the day's name.
    let (stamp, _) = line.strip_prefix('[')?.split_once(']')?;
    let is_time = |text: &[u8]| {
        let fits = |(byte, form): (&u8, &u8)| {
            if *form == b'0' { byte.is_ascii_digit() } else { byte == form || *byte == b'T' }
        };
        text.iter().zip(b" 0000-00-00 00:00").all(fits)
    };
    stamp.as_bytes().windows(17).any(is_time).then(|| &text[stamp.len() + 2..])
}
