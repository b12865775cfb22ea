//! A usage row's key, given back as a filter, gives that row's figure and exactly its conversations.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use annals_model::event::Usage;
use annals_query::prices::Prices;
use annals_query::search::{Query, Search};
use annals_query::usage::{Grouping, Tally, UsageQuery, UsageRow};
use annals_query::{Criterion, Filter, Queries, Sort};
use annals_rebuild::Archive;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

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
const BRANCHES: [Option<&str>; 4] = [Some("main"), Some("fix/tax"), Some("HEAD"), None];
const TOOLS: [&str; 6] = ["Bash", "bash", "Read", "Skill", "mcp__wiki__get", "mcp__wiki__put"];
/// Late on 27 March 2026, two days before the clocks change and five before the month does.
const START: i64 = 1_774_648_800;

#[derive(Clone, Debug)]
struct Session {
    folder: Option<&'static str>,
    has_tokens: bool,
    is_subagent: bool,
    turns: Vec<Turn>,
}

#[derive(Clone, Debug)]
struct Turn {
    minutes_later: i64,
    model: Option<&'static str>,
    branch: Option<&'static str>,
    tools: Vec<&'static str>,
    pull_request: Option<u8>,
}

impl Turn {
    /// A prompt, its reply, and the results of the reply's calls.
    fn messages(&self, id: &str, has_tokens: bool) -> Vec<Value> {
        let calls = || self.tools.iter().enumerate().map(|(at, name)| (format!("{id}-{at}"), name));
        let call =
            |(id, name)| json!({"type": "tool_use", "id": id, "name": name, "input": {"skill": self.model}});
        let result = |(id, name): (_, &&str)| {
            let content = json!([{"type": "tool_result", "tool_use_id": id, "content": name, "is_error": *name == "Read"}]);
            json!({"role": "user", "content": content})
        };
        let usage =
            has_tokens.then(|| json!({"input_tokens": 100 + self.minutes_later, "output_tokens": 10}));
        let content =
            Vec::from_iter([json!({"type": "text", "text": "Done."})].into_iter().chain(calls().map(call)));
        let reply =
            json!({"id": id, "role": "assistant", "model": self.model, "content": content, "usage": usage});
        [json!({"role": "user", "content": "Count the carts."}), reply]
            .into_iter()
            .chain(calls().map(result))
            .collect()
    }
}

/// A subagent is one of the first session's.
fn write(home: &Path, number: usize, session: &Session) {
    let is_subagent = session.is_subagent && number > 0;
    let owner = if is_subagent { 0 } else { number }.to_string();
    let (mut lines, mut second, mut parent) = (Vec::new(), START, None);
    for (at, turn) in session.turns.iter().enumerate() {
        second += turn.minutes_later * 60;
        let time = Timestamp::from_second(second).unwrap();
        for message in turn.messages(&format!("{number}-{at}"), session.has_tokens) {
            let id = format!("{number}-{}", lines.len());
            lines.push(json!({
                "type": message["role"], "uuid": id, "parentUuid": parent, "cwd": session.folder, "sessionId": owner,
                "gitBranch": turn.branch, "isSidechain": is_subagent, "timestamp": time, "message": message,
            }));
            parent = Some(id);
        }
        let address = turn.pull_request.map(|it| format!("https://git.test/acme/shop/pull/{it}"));
        lines.extend(
            address.map(|it| json!({"type": "pr-link", "sessionId": owner, "prUrl": it, "timestamp": time})),
        );
    }
    let name = if is_subagent { format!("0/subagents/agent-{number}") } else { owner };
    let file = home.join(format!(".claude/projects/-work/{name}.jsonl"));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
}

type Criteria = BTreeMap<Criterion, String>;

struct Scene {
    queries: Queries,
    zone: TimeZone,
}

impl Scene {
    fn filter(&self, criteria: &Criteria) -> Filter {
        Filter::parse(criteria.clone(), Timestamp::UNIX_EPOCH, || self.zone.clone()).unwrap()
    }

    fn usage(&self, criteria: &Criteria, by: Grouping, split: Grouping) -> (Tally, Vec<UsageRow>) {
        let (filter, prices) = (&self.filter(criteria), &Prices::default());
        let query = UsageQuery { filter, by, split: Some(split), zone: self.zone.clone(), prices };
        self.queries.usage(&query).map(|report| (report.summary, report.rows)).unwrap()
    }

    fn check_rows(&self, by: Grouping) {
        let (total, rows) = self.usage(&Criteria::new(), by, Grouping::Conversation);
        let (plain, _) = self.usage(&Criteria::new(), Grouping::Day, Grouping::Day);
        let mut sum = Usage::default();
        rows.iter().for_each(|row| sum += row.tally.usage);
        assert_eq!((sum, &Tally { calls: None, ..total }), (plain.usage, &plain), "{by:?}");
        for row in some(rows) {
            assert_eq!(self.usage(&row.filter, by, by).0, row.tally, "{:?}", row.filter);
            let filter = self.filter(&row.filter);
            let own: BTreeSet<_> = row.parts.into_iter().filter_map(|part| part.key).collect();
            for limit in [None, Some(100)] {
                let listed = self.queries.list(&filter, Sort::Newest, limit).unwrap();
                assert_eq!(BTreeSet::from_iter(listed.iter().map(|it| it.id.to_string())), own, "{filter:?}");
            }
            // A search takes a tool for the place in which to look.
            if by != Grouping::Tool {
                let search = Search { query: Query::words("carts"), filter, ..Search::default() };
                let hits = self.queries.search(&search).unwrap().hits;
                let found = BTreeSet::from_iter(hits.iter().map(|it| it.conversation.to_string()));
                assert_eq!(found, own, "{:?}", row.filter);
            }
        }
    }

    /// The period cuts the first and the last row of a time short.
    fn check_parts(&self, by: Grouping, split: Grouping) {
        let end = |(criterion, minutes)| {
            (criterion, Timestamp::from_second(START + minutes * 60).unwrap().to_string())
        };
        let period = Criteria::from([(Criterion::Since, 100_i64), (Criterion::Until, 5000)].map(end));
        for part in some(self.usage(&period, by, split).1.into_iter().flat_map(|row| row.parts).collect()) {
            let criteria = Criteria::from_iter(period.clone().into_iter().chain(part.filter));
            assert_eq!(self.usage(&criteria, by, split).0, part.tally, "{criteria:?}");
        }
    }
}

/// The first and the last few.
fn some(mut rows: Vec<UsageRow>) -> Vec<UsageRow> {
    assert!(!rows.is_empty());
    if rows.len() > 6 {
        rows.drain(3..rows.len() - 3);
    }
    rows
}

fn session() -> impl Strategy<Value = Session> {
    let tools = prop::collection::vec(select(&TOOLS[..]), 0..3);
    let pull_request = prop::option::weighted(0.2, 1..4_u8);
    let turn = (
        prop_oneof![0..90_i64, 0..4000_i64],
        select(&MODELS[..]),
        select(&BRANCHES[..]),
        tools,
        pull_request,
    );
    let turn = turn.prop_map(|(minutes_later, model, branch, tools, pull_request)| Turn {
        minutes_later,
        model,
        branch,
        tools,
        pull_request,
    });
    (
        select(&FOLDERS[..]),
        prop::bool::weighted(0.7),
        prop::bool::weighted(0.3),
        prop::collection::vec(turn, 1..6),
    )
        .prop_map(|(folder, has_tokens, is_subagent, turns)| Session {
            folder,
            has_tokens,
            is_subagent,
            turns,
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_rows_filter_gives_its_figure_and_its_conversations(
        sessions in prop::collection::vec(session(), 6..12),
        zone in select(&["UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "NPT-5:45"][..]),
        splits in Just(Grouping::ALL.to_vec()).prop_shuffle(),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (home, archive) = (folder.path().join("home"), Archive::open(&folder.path().join("archive")).unwrap());
        sessions.iter().enumerate().for_each(|(number, session)| write(&home, number, session));
        import(&archive, &home);
        let scene = Scene { queries: Queries::of(&archive), zone: TimeZone::posix(zone).unwrap() };
        for (by, split) in Grouping::ALL.into_iter().zip(splits) {
            scene.check_rows(by);
            scene.check_parts(by, split);
        }
    }
}
