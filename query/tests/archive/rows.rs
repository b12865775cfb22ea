//! A usage row's key, given back as a filter, gives that row's figure and exactly its conversations.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use annals_query::prices::Prices;
use annals_query::search::{Query, Search};
use annals_query::usage::{Grouping, UsageQuery};
use annals_query::{Filter, Queries, Sort};
use annals_rebuild::Archive;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::import;

const FOLDERS: [Option<&str>; 9] = [
    Some("/work"),
    Some("/work/shop"),
    Some("/work/shop/api"),
    Some("/work/shop/.worktrees/tax"),
    Some("/work/shop.worktrees/cart"),
    Some("/old/shop"),
    Some(r"C:\dev\shop"),
    Some(r"c:\dev\Shop"),
    None,
];
const MODELS: [Option<&str>; 5] =
    [Some("claude-sonnet-4-5"), Some("claude-sonnet-4-5-20250929"), Some("local"), Some("LOCAL"), None];
/// Late on 27 March 2026, two days before the clocks change and five before the month does.
const START: i64 = 1_774_648_800;

/// A folder, whether tokens are recorded, and for each reply its model and the minutes since the last.
type Session = (Option<&'static str>, bool, Vec<(Option<&'static str>, i64)>);

fn write(home: &Path, number: usize, (folder, has_tokens, replies): &Session) {
    let (mut lines, mut second) = (String::new(), START);
    for (turn, (model, minutes)) in replies.iter().enumerate() {
        second += minutes * 60;
        let id = |line: usize| format!("{number}-{line}");
        let usage = has_tokens.then(|| json!({"input_tokens": 100 + minutes, "output_tokens": 10}));
        let text = json!([{"type": "text", "text": "Done."}]);
        let reply =
            json!({"id": id(turn), "role": "assistant", "model": model, "content": text, "usage": usage});
        for (at, message) in
            [(2 * turn, json!({"role": "user", "content": "Count the carts."})), (2 * turn + 1, reply)]
        {
            let line = json!({
                "type": message["role"], "uuid": id(at), "parentUuid": at.checked_sub(1).map(id), "cwd": folder,
                "sessionId": number.to_string(), "timestamp": Timestamp::from_second(second).unwrap(), "message": message,
            });
            lines += &format!("{line}\n");
        }
    }
    let folder = home.join(".claude/projects/-work");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{number}.jsonl")), lines).unwrap();
}

fn check(queries: &Queries, zone: &TimeZone) {
    let prices = &Prices::default();
    let usage = |filter: &Filter, by| {
        let split = Some(Grouping::Conversation);
        queries.usage(&UsageQuery { filter, by, split, zone: zone.clone(), prices }).unwrap()
    };
    for by in Grouping::ALL {
        let rows = usage(&Filter::default(), by).rows;
        assert!(!rows.is_empty());
        for row in rows {
            let filter =
                Filter::parse(by.criteria(row.key.as_deref()), Timestamp::UNIX_EPOCH, || zone.clone())
                    .unwrap();
            assert_eq!(usage(&filter, by).summary, row.tally, "{filter:?}");
            let own: BTreeSet<_> = row.parts.into_iter().filter_map(|part| part.key).collect();
            for limit in [None, Some(100)] {
                let listed = queries.list(&filter, Sort::Newest, limit).unwrap();
                assert_eq!(BTreeSet::from_iter(listed.iter().map(|it| it.id.to_string())), own, "{filter:?}");
            }
            let hits = queries
                .search(&Search { query: Query::words("carts"), filter, ..Search::default() })
                .unwrap()
                .hits;
            assert_eq!(
                BTreeSet::from_iter(hits.iter().map(|it| it.conversation.to_string())),
                own,
                "{:?}",
                row.key
            );
        }
    }
}

fn session() -> impl Strategy<Value = Session> {
    let replies = prop::collection::vec((select(&MODELS[..]), 0..4000_i64), 1..5);
    (select(&FOLDERS[..]), prop::bool::weighted(0.7), replies)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_rows_key_gives_its_figure_and_its_conversations(
        sessions in prop::collection::vec(session(), 4..12),
        zone in select(&["UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "NPT-5:45"][..]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (home, archive) = (folder.path().join("home"), Archive::open(&folder.path().join("archive")).unwrap());
        sessions.iter().enumerate().for_each(|(number, session)| write(&home, number, session));
        import(&archive, &home);
        check(&Queries::of(&archive), &TimeZone::posix(zone).unwrap());
    }
}
