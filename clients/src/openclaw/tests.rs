use annals_model::event::Role;
use serde_json::{Value, json};

use super::PROFILE;
use crate::testing::{jsonl, read};

const FILE: &str = "agents/main/sessions/s.jsonl";
const DATABASE: &str = "agents/main/agent/openclaw-agent.sqlite";

fn said(id: &str, parent: Value, text: &str) -> Value {
    let mut entry = json!({"type": "message", "id": id, "message": {"role": "user", "content": text}});
    entry["parentId"] = parent;
    entry
}

#[test]
fn only_what_was_typed_is_a_prompt() {
    let texts = [
        "Sender (untrusted metadata):\n```json\n{}\n```\n\n[Thu 2026-04-02 20:53 UTC] Hi\n[message_id: 7]",
        "System: [2026-04-02 20:53:01 UTC] Exec done\n\nChat: ⟦openclaw:ctx⟧\nA group\n\n[draft] Go on",
        "Read HEARTBEAT.md if it exists.",
    ];
    let entries = texts
        .map(|text| json!({"type": "message", "id": text, "message": {"role": "user", "content": text}}));
    assert_eq!(
        read(&PROFILE, &[(FILE, jsonl(entries))]).conversations[0].texts(Role::User),
        ["Hi", "[draft] Go on"]
    );
}

#[test]
fn a_subagents_prompt_is_only_its_task() {
    let order = "Begin. Execute the assigned task to completion.";
    let wrapped =
        format!("[Subagent Context] Do the [Subagent Task].\n\n[Subagent Task]\n\nCount.\n\n{order}");
    let typed = format!("Count again.\n\n{order}");
    let entries = [said("a", json!(null), &wrapped), said("b", json!("a"), &typed)];
    let session = &read(&PROFILE, &[(FILE, jsonl(entries))]).conversations[0];
    assert_eq!(session.texts(Role::User), ["Count.", typed.as_str()]);
    assert!(session.texts(Role::Context)[0].contains(order));
}

#[test]
fn a_leaf_entry_chooses_the_branch() {
    let leaf = json!({"type": "leaf", "id": "c", "parentId": "b", "targetId": "a"});
    let entries = [said("a", json!(null), "Kept"), said("b", json!("a"), "Undone"), leaf];
    assert_eq!(read(&PROFILE, &[(FILE, jsonl(entries))]).conversations[0].texts(Role::User), ["Kept"]);
}

#[test]
fn a_session_is_the_same_in_rows_in_cold_storage_and_in_an_archived_row() {
    let entries =
        [json!({"type": "session", "id": "s"}), said("a", json!(null), "Hi"), said("b", json!("a"), "Bye")];
    let key = |seq: usize| json!({"seq": seq, "session_id": "s"});
    let rows = (0..3).map(|seq| json!({"table": "transcript_events", "key": key(seq), "row": {"event_zstd": ["zstd", entries[seq]]}}));
    let rows = jsonl(
        rows.chain((0..3).map(|seq| json!({"table": "transcript_events", "key": key(seq), "deleted": true}))),
    );
    let cold = entries.iter().map(|it| json!({"kind": "event", "row": {"event_json": it.to_string()}}));
    let cold = jsonl(std::iter::once(json!({"kind": "header", "sessionId": "s"})).chain(cold));
    let blob = json!({"archive_blob": ["zstd", jsonl(entries.clone())]});
    let archived =
        jsonl([json!({"table": "session_transcript_archives", "key": {"session_id": "s"}, "row": blob})]);
    let places = [(DATABASE, rows), ("agents/main/sessions/cold/0a.jsonl.zst", cold), (DATABASE, archived)];
    for files in [&places[..1], &places[1..2], &places[2..], &places[..2]] {
        let [session] = &read(&PROFILE, files).conversations[..] else { panic!("{files:?}") };
        assert!(session.texts(Role::User) == ["Hi", "Bye"] && session.abandoned.is_empty(), "{session:?}");
    }
}

#[test]
fn a_scheduled_run_is_automated_until_somebody_joins_it() {
    let entries = [said("a", json!(null), "[cron:1 Stock] Check it."), said("b", json!("a"), "Why?")];
    let automated =
        |count| read(&PROFILE, &[(FILE, jsonl(entries[..count].to_vec()))]).conversations[0].automated;
    assert_eq!([1, 2].map(automated), [true, false]);
}

#[test]
fn each_kind_of_notice_names_the_parent_of_a_subagent_and_of_no_scheduled_run() {
    let event = |key: &str, id: &str| {
        format!(
            "[Internal task completion event]\nsource: x\nsession_key: agent:main:{key}\nsession_id: {id}\n"
        )
    };
    let stats = "Stats: runtime 2s • sessionKey agent:main:subagent:k • sessionId c • transcript /c";
    let report = format!(
        "A background task \"Count\" just timed out.\n\nFindings:\nNone\n\n{stats}\n\nSummarize this naturally."
    );
    let quoted = format!("<prompt-data>\n{}</prompt-data>", event("subagent:k", "c"));
    let notices = [
        (format!("[Thu 2026-01-29 20:53 UTC] {report}"), true),
        (format!("[Queued announce messages while agent was busy]\n\n---\nQueued #1\n{report}"), true),
        ("[System Message] [sessionId: c] A subagent task \"Count\" just timed out.".to_owned(), true),
        (event("subagent:k", "c"), true),
        (event("subagent:j", "b") + &event("subagent:k", "c"), true),
        (event("cron:k", "c"), false),
        ("[System Message] [sessionId: c] A cron job \"Count\" just timed out.".to_owned(), false),
        (stats.to_owned(), false),
        (format!("What is this?\n{report}"), false),
        (format!("What is this?\n{}", event("subagent:k", "c")), false),
        (event("subagent:j", "b") + &quoted, false),
    ];
    let session =
        |id: &str, text: &str| jsonl([json!({"type": "session", "id": id}), said("a", json!(null), text)]);
    for (notice, is_subagent) in notices {
        let files = [
            ("agents/main/sessions/c.jsonl", session("c", "Count")),
            ("agents/main/sessions/p-topic-7.jsonl.reset.2026-04-01", session("p", &notice)),
            ("agents/main/sessions/2026-04-01T10-00-00-000Z_fork.jsonl", session("fork", &notice)),
        ];
        let parents = Vec::from_iter(read(&PROFILE, &files).conversations.into_iter().map(|it| it.parent));
        assert_eq!(parents, [is_subagent.then(|| "p".to_owned()), None, None], "{notice}");
    }
}
