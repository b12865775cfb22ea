use super::*;

fn answer(prompt: u64) -> Value {
    let tokens =
        json!({"promptTokenCount": prompt, "cachedContentTokenCount": 4, "totalTokenCount": prompt + 2});
    with(reply("Done."), json!({"model": "plus", "usageMetadata": tokens}))
}

fn event(prompt: u64, model: &str, agent: &str) -> Value {
    let event = json!({
        "event.name": "qwen-code.api_response", "model": model, "prompt_id": format!("{SESSION}#{agent}#0"),
        "input_token_count": prompt, "cached_content_token_count": 4, "total_token_count": prompt + 2,
    });
    system("ui_telemetry", json!({"uiEvent": event}))
}

#[test]
fn telemetry_adds_only_the_requests_that_have_no_message() {
    let outcome = read([
        event(10, "plus-01", ""),
        answer(10),
        event(10, "plus-01", ""),
        answer(20),
        event(20, "plus-01", ""),
    ]);
    assert_eq!((outcome.usage.input, outcome.usage.cache_read, outcome.usage.output), (28, 12, 6));
    let outline = &outcome.conversations[0].outline;
    assert_eq!(
        (&*outline.recorded_models, &*outline.response_models),
        (&["plus".into()][..], &["plus-01".into()][..])
    );
}

#[test]
fn early_telemetry_names_no_response_model() {
    let chat = chat([with(event(10, "plus", ""), json!({"version": "0.20.1"})), answer(10)]);
    assert!(chat.outline.response_models.is_empty());
}

#[test]
fn a_fork_repeats_no_tokens_of_its_original_or_of_a_subagent() {
    let records = [user("Audit"), event(50, "flash-01", "audit-c1"), event(10, "plus-01", ""), answer(10)];
    let origin = json!({"sessionId": "22222222", "forkedFrom": {"sessionId": SESSION}});
    let fork = chain(records.clone().map(|record| with(record, origin.clone())));
    let journal = format!("projects/-shop/subagents/{SESSION}/agent-audit-c1.jsonl");
    let files = [
        ("projects/-shop/chats/22222222-2222-4222-8222-222222222222.jsonl", fork),
        (CHAT, chain(records)),
        (&journal, chain([user("Look"), answer(50)])),
    ];
    let outcome = testing::read(&PROFILE, &files);
    assert_eq!(outcome.usage.context(), 60);
    assert_eq!(outcome.conversations[0].outline.response_models, ["plus-01"]);
    assert_eq!(outcome.conversations[1].outline.response_models, ["flash-01"]);
    assert_eq!(testing::read(&PROFILE, &files[..1]).usage.context(), 60, "the fork alone counts them");
}

#[test]
fn the_last_ledger_entry_stands_beside_the_transcript() {
    let entry = |input: u64| {
        let models =
            json!({"plus-01": {"inputTokens": input, "cachedTokens": 5, "outputTokens": 3}, "refused": {}});
        format!(
            "{}\n",
            json!({"sessionId": SESSION, "durationMs": input, "models": models, "files": {"linesAdded": 2}})
        )
    };
    let files = [(CHAT, chain([answer(10)])), ("usage_record.jsonl", entry(100) + &entry(70))];
    let outcome = testing::read(&PROFILE, &files);
    let [ledger] = &outcome.ledgers[..] else { panic!("{:?}", outcome.ledgers) };
    assert_eq!((ledger.duration_ms, ledger.lines_added, ledger.tool_calls), (Some(70), Some(2), None));
    assert_eq!(
        ledger.models.iter().map(|(model, it)| (&**model, it.input)).collect::<Vec<_>>(),
        [("plus-01", 65)]
    );
    assert_eq!(outcome.usage.context(), 10);
}
