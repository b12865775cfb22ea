//! A session that its client rewrites after each turn costs no more than one that grows, and loses nothing.

use serde_json::{Value, json};

use crate::home::Home;

const TASK: &str = ".cline/data/tasks/1";

/// Writes a task of Cline with these prompts, each answered with as many tokens as its number says, and imports it.
fn write(home: &Home, prompts: &[(&str, u64)], more_shown: &[Value]) {
    let sent =
        prompts.iter().map(|(text, _)| json!({"role": "user", "content": format!("<task>{text}</task>")}));
    let shown = prompts.iter().map(|&(_, number)| spent("api_req_started", number, number));
    let shown = Vec::from_iter(shown.chain(more_shown.iter().cloned()));
    home.write(&format!("{TASK}/api_conversation_history.json"), Value::from_iter(sent).to_string());
    home.write(&format!("{TASK}/ui_messages.json"), json!(shown).to_string());
    home.import();
}

fn spent(kind: &str, time: u64, tokens: u64) -> Value {
    json!({"ts": 1_796_122_800_000 + time, "say": kind, "text": json!({"tokensOut": tokens}).to_string()})
}

#[test]
fn the_log_keeps_only_the_versions_that_hold_something_of_their_own() {
    let home = Home::new();
    let prompts = [("apples", 1), ("pears", 2), ("plums", 4)];
    (1..=3).for_each(|end| write(&home, &prompts[..end], &[]));
    let id = home.conversations()[0]["id"].as_str().unwrap().to_owned();
    let logged_versions = || home.annals(["log", &id]).success().stdout.matches("(parser version").count();
    assert_eq!(logged_versions(), 2);

    write(&home, &[("apples", 1), ("figs", 8)], &[]);
    assert_eq!(logged_versions(), 4);
    ["apples", "plums", "figs"]
        .iter()
        .for_each(|word| _ = home.annals(["search", word]).success().says(word));
    let answers = home.answers();
    assert_eq!(home.json(["rebuild", "--from-raw"])["conversations_changed"], 0);
    assert_eq!((logged_versions(), home.answers()), (4, answers));
}

#[test]
fn deleted_requests_count_once_whether_or_not_they_were_archived() {
    let prompts = [("apples", 1), ("pears", 2), ("plums", 4)];
    for archived in 1..=3 {
        let home = Home::new();
        write(&home, &prompts[..archived], &[]);
        write(&home, &prompts[..1], &[spent("deleted_api_reqs", 5, 6)]);
        assert_eq!(home.json(["usage"])["total"]["output"], 7, "with {archived} archived");
    }
}
