//! Reading only a part of a conversation.

use serde_json::{Value, json};

use crate::home::{Home, claude_path, noise};

/// Four turns of a prompt, eight calls with their results, and a reply. Each text starts with its name.
pub(crate) fn home_with_long_turns() -> Home {
    let (home, mut messages) = (Home::new(), Vec::new());
    let long = |name: String| format!("{name} {}", noise(0, 6400));
    for turn in 0..4 {
        messages.push(("user", json!({"type": "text", "text": long(format!("prompt-{turn}"))})));
        for step in 0..8 {
            let (id, output) = (format!("call-{turn}-{step}"), long(format!("result-{turn}-{step}")));
            let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": id}});
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
            messages.extend([("assistant", call), ("user", result)]);
        }
        messages.push(("assistant", json!({"type": "text", "text": long(format!("ending-{turn}"))})));
    }
    // The last turn was interrupted.
    messages.pop();
    let line = |(at, (role, block)): (usize, (&str, Value))| {
        let id = |at: usize| format!("line-{at}");
        let line = json!({
            "type": role, "uuid": id(at), "parentUuid": at.checked_sub(1).map(id), "sessionId": "chat",
            "timestamp": "2026-01-05T10:00:00Z", "message": {"id": id(at), "role": role, "content": [block]},
        });
        format!("{line}\n")
    };
    home.write(&claude_path("chat"), String::from_iter(messages.into_iter().enumerate().map(line)));
    home.import();
    home
}

/// The id of `result-1-3`.
pub(crate) fn hit(home: &Home) -> String {
    let message = shown(home, &[]).into_iter().find(|it| name(it) == "result-1-3").unwrap();
    message["id"].as_str().unwrap().to_owned()
}

pub(crate) fn shown(home: &Home, flags: &[&str]) -> Vec<Value> {
    let shown = home.annals(["show", "chat", "--json"].iter().chain(flags)).success().json();
    shown["messages"].as_array().unwrap().clone()
}

fn name(message: &Value) -> &str {
    let block = &message["blocks"][0];
    block["text"].as_str().or(block["id"].as_str()).unwrap().split(' ').next().unwrap()
}

fn names(home: &Home, flags: &[&str]) -> String {
    Vec::from_iter(shown(home, flags).iter().map(name)).join(" ")
}

#[test]
fn an_outline_has_the_prompts_and_last_replies_in_a_tenth() {
    let home = home_with_long_turns();
    assert_eq!(
        names(&home, &["--outline"]),
        "prompt-0 ending-0 prompt-1 ending-1 prompt-2 ending-2 prompt-3"
    );
    let text = |flags: &[&str]| home.annals(["show", "chat"].iter().chain(flags)).success().stdout;
    assert!(text(&["--outline"]).len() * 10 <= text(&[]).len());
    assert_eq!(shown(&home, &["--outline", "--full"]), shown(&home, &["--no-tools"]));
}

#[test]
fn a_short_conversations_outline_is_not_cut() {
    let home = Home::with_claude_chat(&[&"Why? ".repeat(200), "Thanks."]);
    home.import();
    assert!(
        !home.annals(["show", "chat", "--outline"]).success().says("Reply 1.").stdout.contains("more bytes")
    );
}

#[test]
fn context_lies_between_the_turns_prompt_and_its_last_reply() {
    let home = home_with_long_turns();
    let hit = hit(&home);
    let around = |more: &[&str]| names(&home, &[&["--at", &hit, "--context"], more].concat());
    assert_eq!(around(&["0"]), "prompt-1 result-1-3 ending-1");
    assert_eq!(around(&["2"]), "prompt-1 result-1-2 call-1-3 result-1-3 call-1-4 result-1-4 ending-1");
    assert_eq!(around(&["2", "--no-tools"]), "ending-0 prompt-1 result-1-3 ending-1 prompt-2");
    assert_eq!(around(&["999"]), names(&home, &[]));
    home.annals(["show", "chat", "--context", "2"]).exits(2).says("--at");
}

#[test]
fn a_program_reads_from_the_message_to_the_end() {
    let home = home_with_long_turns();
    let hit = hit(&home);
    assert_eq!(shown(&home, &["--at", &hit]), shown(&home, &[])[26..]);
    let text = home.annals(["show", "chat", "--at", &hit]).success().says("result-3-7").stdout;
    let places = ["(18 messages left out)", "prompt-1", "(7 messages left out)", "result-1-3"];
    assert!(places.map(|it| text.find(it).unwrap()).is_sorted() && !text.contains("call-1-3"), "{text}");
}

#[test]
fn the_outline_of_many_short_turns_has_them_all_in_a_tenth() {
    let prompts = Vec::from_iter((0..300).map(|turn| format!("prompt-{turn} {}", noise(turn, 1300))));
    let home = Home::with_claude_chat(&Vec::from_iter(prompts.iter().map(String::as_str)));
    home.import();
    let text = |flags: &[&str]| home.annals(["show", "chat"].iter().chain(flags)).success().stdout;
    let outline = text(&["--outline"]);
    assert!(outline.len() * 10 <= text(&[]).len() && outline.matches("prompt-").count() > 300, "{outline}");
}
