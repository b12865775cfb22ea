use annals_model::event::Usage;
use serde_json::{Value, json};

use super::PROFILE;
use crate::kit::*;
use crate::testing::read;

fn session(history: &[Value]) -> String {
    let total =
        json!({"promptTokens": 18, "completionTokens": 3, "promptTokensDetails": {"cachedTokens": 40}});
    json!({"history": history, "usage": total}).to_string()
}

#[test]
fn the_total_counts_only_without_the_messages_tokens_which_a_fork_repeats() {
    let tokens =
        json!({"prompt_tokens": 50, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 20}});
    let counted = session(&[json!({"message": {"role": "assistant", "content": "Hi", "usage": tokens}})]);
    let outcome = read(&PROFILE, &[("sessions/a.json", &counted), ("sessions/fork.json", &counted)]);
    assert_eq!(outcome.usage, Usage { input: 30, cache_read: 20, cache_write: 0, output: 2 });

    let uncounted = session(&[json!({"message": {"role": "assistant", "content": "Hi"}})]);
    let outcome = read(&PROFILE, &[("sessions/a.json", uncounted)]);
    assert_eq!(outcome.usage, Usage { input: 18, cache_read: 40, cache_write: 0, output: 3 });
}

#[test]
fn attached_files_and_summaries_are_context() {
    let history = [
        json!({"message": {"role": "assistant", "content": "So far"}, "conversationSummary": "So far"}),
        json!({"message": {"role": "user", "content": [{"type": "text", "text": "Why?"}]}, "contextItems": [{"content": "A file"}]}),
        json!({"message": {"role": "thinking", "content": "Hm"}}),
    ];
    let chat = &read(&PROFILE, &[("sessions/a.json", session(&history))]).conversations[0];
    assert_eq!(chat.texts(Role::Context), ["So far", "A file"]);
    assert_eq!(
        chat.messages[2..],
        [(Role::User, vec![Block::text("Why?")]), (Role::Assistant, vec![Block::reasoning("Hm")])]
    );
}

#[test]
fn of_a_requests_options_only_the_model_is_archived() {
    let scrub = PROFILE.classify("sessions/a.json").unwrap().scrub.unwrap();
    let logged = |options: Value| session(&[json!({"promptLogs": [{"completionOptions": options}]})]);
    let with_key = logged(json!({"model": "m", "apiKey": "Z"}));
    assert_eq!(*scrub(with_key.as_bytes()), *logged(json!({"model": "m"})).as_bytes());
}
