//! `forget` and exclusions for subagents that do not name their parents.

use serde_json::{Value, json};

use crate::forget::SECRET;
use crate::home::Home;

fn write_openclaw_session(home: &Home, id: &str, project: &str, messages: &[Value]) {
    let header = json!({"type": "session", "id": id, "timestamp": "2026-04-01T10:00:00Z", "cwd": project});
    let entry =
        |(at, message): (usize, &Value)| json!({"type": "message", "id": at.to_string(), "message": message});
    let lines = std::iter::once(header).chain(messages.iter().enumerate().map(entry));
    let path = format!(".openclaw/agents/main/sessions/{id}.jsonl");
    home.write(&path, String::from_iter(lines.map(|it| format!("{it}\n"))));
}

fn openclaw_notice(id: &str) -> Value {
    let text = format!("[System Message] [sessionId: {id}] A subagent task \"Count\" just timed out.");
    json!({"role": "user", "content": text})
}

/// A session in `/work/acme` that names `indexed` by its key, and `announced` and the missing `late` by their ids.
fn home_with_openclaw_subagents() -> Home {
    let (home, key) = (Home::new(), "agent:main:subagent:k");
    let said = |text: &str| json!({"role": "user", "content": text});
    let accepted = json!({"status": "accepted", "childSessionKey": key}).to_string();
    let result =
        |tool: &str| json!({"role": "toolResult", "toolCallId": "c", "toolName": tool, "content": accepted});
    let parent =
        [said("Go"), result("sessions_spawn"), openclaw_notice("announced"), openclaw_notice("late")];
    write_openclaw_session(&home, "parent", "/work/acme", &parent);
    write_openclaw_session(&home, "other", "/work/shop", &[said("List them"), result("subagents")]);
    for id in ["indexed", "announced"] {
        write_openclaw_session(&home, id, "/work/shop", &[said(SECRET)]);
    }
    let index = json!({
        "agent:main:direct:zqnumber": {"sessionId": "parent"},
        key: {"sessionId": "indexed", "lastTo": "zqnumber"},
    });
    home.write(".openclaw/agents/main/sessions/sessions.json", index.to_string());
    home
}

fn assert_no_openclaw_subagent_enters(home: &Home) {
    home.remove(".openclaw/agents/main/sessions/parent.jsonl");
    write_openclaw_session(home, "late", "/work/shop", &[json!({"role": "user", "content": SECRET})]);
    home.import();
    assert!(home.archive_files_with(SECRET).is_empty());
    assert_eq!(Vec::from_iter(home.conversations().iter().map(|it| it["native_id"].clone())), ["other"]);
}

#[test]
fn a_subagent_that_only_its_parent_names_is_listed_under_it_and_goes_with_it() {
    let home = home_with_openclaw_subagents();
    home.import();
    let all = home.conversations();
    let field = |id: &str, name: &str| all.iter().find(|it| it["native_id"] == id).unwrap()[name].clone();
    for id in ["indexed", "announced"] {
        assert_eq!((field(id, "kind"), field(id, "parent")), (json!("subagent"), field("parent", "id")));
    }
    assert!(home.archive_files_with("zqnumber").is_empty());
    home.remove(".openclaw/agents/main/sessions/parent.jsonl");
    home.annals(["restore", "announced"]).success();
    assert!(!home.path(".openclaw/agents/main/sessions/parent.jsonl").exists());
    home.annals(["restore", "parent"]).success();

    home.annals(["forget", "parent", "--yes"]).success().says("Erased 3 conversations");

    assert_no_openclaw_subagent_enters(&home);
}

#[test]
fn a_subagent_that_only_its_parent_names_is_excluded_with_it() {
    let home = home_with_openclaw_subagents();
    home.write(".config/annals/config.toml", "[imports]\nexclude = [\"/work/acme\"]\n");
    home.import();
    assert_no_openclaw_subagent_enters(&home);
}

#[test]
fn a_session_that_is_not_listed_as_the_parent_takes_no_subagent_with_it() {
    // A result outranks the notice for `indexed`, and two notices leave `announced` without a parent.
    let messages =
        [json!({"role": "user", "content": "Hi"}), openclaw_notice("indexed"), openclaw_notice("announced")];
    for is_excluded in [false, true] {
        let home = home_with_openclaw_subagents();
        home.import();
        write_openclaw_session(&home, "next", "/work/blog", &messages);
        if is_excluded {
            home.write(".config/annals/config.toml", "[imports]\nexclude = [\"/work/blog\"]\n");
        } else {
            home.import();
            home.annals(["forget", "next", "--yes"]).success().says("Erased 1 conversation");
        }
        home.import();

        assert_eq!([home.prompts("indexed"), home.prompts("announced")], [[SECRET]; 2]);
    }
}

#[test]
fn the_words_of_a_task_name_a_likely_subagent_and_erase_none() {
    let home = Home::with_claude_chat(&["harmless"]);
    let write = |id: &str, time: &str, role: &str, content: Value| {
        let time = format!("2026-04-01T{time}:00.000Z");
        let header =
            json!({"type": "session", "version": 3, "id": id, "timestamp": time, "cwd": "/work/shop"});
        let message = json!({"role": role, "content": content});
        let entry =
            json!({"type": "message", "id": id, "parentId": null, "timestamp": time, "message": message});
        home.write(&format!(".openclaw/agents/main/sessions/{id}.jsonl"), format!("{header}\n{entry}\n"));
    };
    let spawn = |task: &str| json!({"type": "toolCall", "id": task, "name": "sessions_spawn", "arguments": {"task": task}});
    let given =
        |task: &str| json!(format!("[Subagent Context] You are a subagent.\n\n[Subagent Task]: {task}"));
    write("parent", "11:09", "assistant", json!([spawn(SECRET), spawn("Count.")]));
    write("child", "11:21", "user", given(SECRET));
    write("typed", "11:10", "user", json!("Count."));
    write("other-days", "15:00", "user", given("Count."));
    home.import();

    let erasure = home.json(["forget", "parent", "--yes"]);
    write("late", "11:10", "user", given("Count."));
    home.import();

    let relatives = erasure["relatives"].as_array().unwrap();
    assert_eq!(Vec::from_iter(relatives.iter().map(|it| it["native_id"].clone())), ["child"]);
    assert_eq!(home.prompts("child"), [SECRET]);
    assert_eq!(["late", "typed", "other-days"].map(|id| home.prompts(id)), [["Count."]; 3]);
}
