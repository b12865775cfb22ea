use super::*;
use crate::testing::{Conversation, read};

const START: &str =
    "\n# aider chat started at 2026-01-01 10:00:00\n\n> Main model: coder with diff edit format  \n";

fn conversation(body: &str) -> Conversation {
    read(&PROFILE, &[("work/shop/./.aider.chat.history.md", [START, body].concat())]).conversations.remove(0)
}

#[test]
fn a_reply_may_imitate_every_mark() {
    let reply = "> A quotation\n\n#### A heading\n> with a break  \n# aider chat started at noon";
    let body = format!(
        "\n#### Two  \n#### lines  \n\n<think>Hm</think>\n{reply}\n\n> Tokens: 2.3k sent\nCost: $1  \n"
    );
    for body in [body.replace('\n', "\r\n"), body] {
        let conversation = conversation(&body);
        assert_eq!(conversation.texts(Role::User), ["Two\nlines"]);
        assert_eq!(conversation.messages[2].1, [Block::reasoning("Hm"), Block::text(reply)]);
        assert_eq!(conversation.texts(Role::Context)[1], "Tokens: 2.3k sent\nCost: $1");
        assert_eq!(conversation.outline.recorded_models, ["coder"]);
    }
}

#[test]
fn only_what_was_typed_to_a_model_is_a_prompt() {
    let body = "\n#### /add a.py  \n\n#### /architect Plan  \n\n#### Plan  \n\nDo it\n\n> Edit? y  \n\n#### Do it  \n";
    assert_eq!(conversation(body).texts(Role::User), ["/architect Plan"]);
}

#[test]
fn an_edit_counts_once_it_is_applied() {
    let block = |name| format!("{name}\n```python\n<<<<<<< SEARCH\nx\n=======\ny\nz\n>>>>>>> REPLACE\n```\n");
    let diff = "```diff\n--- c.py\n+++ c.py\n@@ ... @@\n-x\n```\n- a list\n";
    let reports = "> Applied edit to src/a.py  \n> Applied edit to c.py  \n> Commit 1a2b3c4 fix  \n";
    let outline =
        conversation(&format!("\n#### Go  \n\n{}{}{diff}\n{reports}", block("a.py"), block("b.py"))).outline;
    assert_eq!(outline.files, ["/work/shop/src/a.py", "/work/shop/c.py"]);
    assert_eq!(
        (outline.lines_added, outline.lines_removed, outline.commits),
        (2, 2, vec!["1a2b3c4".to_owned()])
    );
}

#[test]
fn a_file_that_was_written_out_whole_has_its_lines() {
    let reply = "**a.md**\n````\n```sh\nls\n```\n````\n\nb.py\n```python\nx\n```\n";
    let outline = conversation(&format!("\n#### Go  \n\n{reply}\n> Applied edit to docs/a.md  \n")).outline;
    assert_eq!((outline.files, outline.lines_added), (vec!["/work/shop/docs/a.md".to_owned()], 3));
}

#[test]
fn no_start_of_a_history_keeps_a_key_and_each_is_a_start_of_the_next() {
    let history = "> Command Line Args: --api-key a=ZZ\nEnvironment Variables:\n  AIDER_SET_ENV:  B=ZZ\n  - api_key: ['a=ZZ']  \n\
                   > aider --set-env=B=ZZ ZZ --api-k ZZ --model m  \n> api_key: ZZ  \n\n#### Is --api-key x set?  \n";
    let whole = keys::masked(history.as_bytes());
    assert!(!whole.contains(&b'Z') && str::from_utf8(&whole).unwrap().contains("--model m"));
    assert!(whole.ends_with(b"Is --api-key x set?  \n"));
    let ends = history.match_indices(['Z', '\n']).map(|(at, _)| at + 1);
    ends.for_each(|end| assert!(whole.starts_with(&keys::masked(&history.as_bytes()[..end]))));
}

#[test]
fn a_start_that_only_commits_is_a_conversation() {
    let conversation = conversation("> Commit 1a2b3c4 Sort the imports  \n");
    assert_eq!(conversation.title.as_deref(), Some("Sort the imports"));
    assert_eq!(conversation.outline.commits, ["1a2b3c4"]);
}
