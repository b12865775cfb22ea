use annals_model::event::Usage;
use serde_json::json;

use super::PROFILE;
use crate::testing::read;

#[test]
fn the_ledger_adds_only_what_has_no_message() {
    let charge = |id, output| json!({"id": id, "model": "m", "tokens": {"input": 1, "output": output}});
    let thread = json!({
        "messages": [{"role": "assistant", "usage": {"inputTokens": 1, "cacheReadInputTokens": 50, "outputTokens": 9}}],
        "usageLedger": {"events": [charge("reply", 9), charge("title", 4)]},
    });
    let outcome = read(&PROFILE, &[("threads/T-1.json", thread.to_string())]);
    assert_eq!(outcome.usage, Usage { input: 2, cache_read: 50, cache_write: 0, output: 13 });
}

#[test]
fn openais_models_write_no_cache() {
    let thread = json!({"messages": [{"role": "assistant", "usage": {"model": "gpt-5", "cacheCreationInputTokens": 7}}]});
    assert_eq!(
        read(&PROFILE, &[("threads/T-1.json", thread.to_string())]).usage,
        Usage { input: 7, ..Usage::default() }
    );
}
