use annals_model::event::Role;
use serde_json::{Value, json};

use super::PROFILE;
use crate::testing::{jsonl, read};

fn reply(seq: u32, text: &str) -> Value {
    let message = json!({"id": text, "content": [{"type": "text", "text": text}]});
    json!({"type": "assistant/message", "seq": seq, "data": {"step": seq, "message": message, "usage": {"outputTokens": 10}}})
}

#[test]
fn a_response_counts_once_across_its_chunk_generations_and_forks() {
    let chunk = |step| json!({"type": "assistant/chunk", "data": {"step": step, "chunk": {"usage": {"outputTokens": 10}}}});
    let attempt = json!({"type": "assistant/attempt", "data": {"step": 7, "stream": [{"chunk": {"usage": {"outputTokens": 1}}}]}});
    let header = json!({"type": "session", "id": "f", "parentSession": "s", "seedLength": 1});
    let outcome = read(
        &PROFILE,
        &[
            ("sessions/p/s/session.jsonl", jsonl([reply(0, "A")])),
            ("sessions/p/s/session.v4.jsonl", jsonl([reply(0, "A"), attempt, reply(1, "B")])),
            ("sessions/p/f/session.jsonl", jsonl([header, chunk(0), reply(0, "A"), chunk(1)])),
        ],
    );
    assert_eq!(outcome.conversations[1].texts(Role::Assistant), ["A", "B"]);
    assert_eq!(outcome.usage.output, 31);
}

#[test]
fn the_lines_before_a_torn_frame_are_read() {
    use std::io::Read;

    use crate::Client;

    struct Torn;
    impl Read for Torn {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::UnexpectedEof.into())
        }
    }
    let (path, whole, mut count) =
        ("sessions/p/s/session.jsonl.zstd", jsonl([reply(0, "A"), reply(1, "B")]), 0);
    let reader = crate::read::Reader { client: &PROFILE, path, kind: &PROFILE.classify(path).unwrap() };
    assert!(reader.read(whole.as_bytes().chain(Torn), 0, &mut |_| count += 1).is_err());
    assert_eq!(count, 2);
}
