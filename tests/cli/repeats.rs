//! A secret that one place gives away is hidden in all others.

use annals_model::event::Key;
use serde_json::{Value, json};

use crate::home::{Home, claude_chat, claude_path};
use crate::mcp::Client;

const SECRET: &str = "Xk29fjq0Lm";

/// A chat whose reply edits `path` with this tool, and whose result has no text but a diff with `line`.
fn editing(prompt: &str, tool: &str, path: &str, line: &str) -> String {
    let lines = claude_chat("chat", &[prompt, "result"]);
    let mut lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let input = json!({"file_path": path, "old_string": "a", "new_string": "b"});
    lines[1]["message"]["content"] = json!([
        {"type": "tool_use", "id": "1", "name": "Edit", "input": input},
        {"type": "tool_use", "id": "2", "name": tool, "input": {"note": "aside"}},
    ]);
    lines[2]["message"]["content"] = json!([{"type": "tool_result", "tool_use_id": "1", "content": ""}]);
    let hunk = json!({"oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 2, "lines": [format!(" {line}"), "-a", "+b"]});
    lines[2]["toolUseResult"] = json!({"filePath": path, "structuredPatch": [hunk]});
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn write_subagent(home: &Home, name: &str, prompt: &str) {
    let lines = claude_chat(name, &[prompt]).replace(
        &format!(r#""sessionId":"{name}""#),
        &format!(r#""sessionId":"chat","isSidechain":true,"agentId":"{name}""#),
    );
    home.write(&claude_path(&format!("chat/subagents/agent-{name}")), lines);
}

fn everything(home: &Home) -> String {
    let mut client = Client::start(home);
    let listed = client.call("list", json!({"kind": "all"}));
    let mut all = format!("{listed}{}", client.call("search", json!({"query": "try"})));
    for conversation in listed["conversations"].as_array().unwrap() {
        let id = conversation["conversation"].as_str().unwrap();
        all += &client.call("read", json!({"conversation": id})).to_string();
        all += &home.annals(["export", id]).success().stdout;
    }
    home.annals(["export", "--format", "parquet", "--output", "tables"]).success();
    for table in ["conversations", "messages"] {
        all += &Value::from(crate::parquet::rows(&home.scratch("tables").join(table))).to_string();
    }
    all
}

#[test]
fn a_diff_gives_a_secret_away() {
    let home = Home::new();
    let chat = editing(&format!("Try {SECRET}"), "Bash", "/work/shop/.env", &format!("DB_PASSWORD={SECRET}"));
    home.write(&claude_path("chat"), chat);
    home.import();
    let all = everything(&home);
    assert!(all.contains("Try [masked]") && !all.contains(SECRET), "{all}");
    assert_eq!(home.json(["secrets"])["secrets"].as_array().unwrap().len(), 1);
}

#[test]
fn a_parent_and_its_subagents_give_each_others_secrets_away_whenever_they_arrive() {
    let (bare, marked) = (format!("Try {SECRET}"), format!("DB_PASSWORD={SECRET}"));
    for [parent, first, second] in [[&marked, &bare, &bare], [&bare, &bare, &marked]] {
        let home = Home::new();
        write_subagent(&home, "first", first);
        home.import();
        assert!(everything(&home).contains(SECRET));
        // In another month, whose Parquet files are others.
        home.write(&claude_path("chat"), claude_chat("chat", &[parent]).replace("2026-01", "2025-12"));
        home.import();
        write_subagent(&home, "second", second);
        home.import();
        let all = everything(&home);
        assert!(all.contains("Try [masked]") && !all.contains(SECRET), "{all}");
    }
}

#[test]
fn any_conversation_gives_a_secret_away_for_every_way_out() {
    let home = Home::with_claude_chat(&[&format!("Try {SECRET}")]);
    home.import();
    let exported = || {
        home.annals(["export", "chat", "--format", "parquet", "--output", "tables"]).success();
        let rows = Value::from(crate::parquet::rows(&home.scratch("tables/messages")));
        let mut client = Client::start(&home);
        [
            home.annals(["export", "chat"]).success().stdout,
            rows.to_string(),
            home.json(["digest", "--since", "all"]).to_string(),
            client.call("digest", json!({"since": "all"})).to_string(),
            client.call("list", json!({})).to_string(),
            client.call("read", json!({"conversation": "chat"})).to_string(),
            client.call("search", json!({"query": "try"})).to_string(),
            client.call("find", json!({"query": "try"})).to_string(),
        ]
    };
    assert!(exported().iter().all(|it| it.contains(SECRET)));

    home.write(&claude_path("other"), claude_chat("other", &[&format!("DB_PASSWORD={SECRET}")]));
    home.import();

    assert!(exported().iter().all(|it| it.contains("Try [masked]") && !it.contains(SECRET)));
    let found = home.json(["search", SECRET])["hits"].as_array().unwrap().len();
    assert!(found >= 2);
    assert_eq!(home.json(["secrets"])["secrets"][0]["places"].as_array().unwrap().len(), found);
}

#[test]
fn the_list_has_a_repeat_that_is_escaped_or_coloured() {
    let prompts = [r"password: 'Xk29\fjq0Lm'", r#"{"note": "Xk29\\fjq0Lm"}"#, "Try Xk29\\f\x1b[mjq0Lm"];
    let home = Home::with_claude_chat(&prompts);
    home.import();
    assert_eq!(home.json(["secrets"])["secrets"][0]["places"].as_array().unwrap().len(), 3);
}

#[test]
fn no_query_confirms_a_secret_that_an_unrelated_conversation_repeats() {
    let answers = [SECRET, "Ab73hdw5Qz"].map(|secret| {
        let home = Home::with_claude_chat(&[&format!("Try {secret} and z{secret}")]);
        home.write(&claude_path("other"), claude_chat("other", &[&format!("DB_PASSWORD={secret}")]));
        home.import();
        let mut client = Client::start(&home);
        let found = [SECRET.to_owned(), format!("z{SECRET}")].map(|guess| {
            let found = client.call("find", json!({"query": guess}));
            (found["conversations"].as_array().unwrap().len(), found["remarks"].clone())
        });
        assert_eq!(
            client.call("search", json!({"query": &SECRET[..6], "mode": "substring"}))["hits"],
            json!([])
        );
        found
    });
    assert_eq!(answers[0], answers[1]);
    assert_eq!(answers[0][0].0, 0);
}

/// Two archives that differ only in a secret give the same answers to any guess.
#[test]
fn no_answer_depends_on_a_repeated_secret() {
    let guesses = [
        ("file", format!("{SECRET}/a.rs")),
        ("project", SECRET.to_owned()),
        ("project", "/work/[masked]".to_owned()),
        ("model", SECRET[..4].to_owned()),
        ("conversation", SECRET.to_owned()),
        ("family", SECRET.to_owned()),
        ("branch", SECRET.to_owned()),
    ];
    let answers = [SECRET, "Ab73hdw5Qz"].map(|secret| {
        let path = format!("/work/{secret}/a.rs");
        let chat = editing(&format!("{secret} try"), secret, &path, &format!("DB_PASSWORD={secret}"))
            .replace("/work/shop", &format!("/work/{secret}"))
            .replace("claude-sonnet-4-5", secret)
            .replace(r#""cwd""#, &format!(r#""gitBranch":"{secret}","cwd""#))
            .replace(r#""sessionId":"chat""#, &format!(r#""sessionId":"{secret}""#));
        let home = Home::new();
        home.write(&claude_path(secret), chat);
        home.write(&claude_path("other"), claude_chat("other", &["Middle"]));
        home.import();
        // Ids are digests of unmasked text.
        let shown = home.json(["show", secret]);
        let named = shown["messages"].as_array().unwrap().iter().chain([&shown]);
        let ids = Vec::from_iter(named.map(|it| it["id"].as_str().unwrap()));
        let mut client = Client::start(&home);
        let mut questions = vec![
            ("list", json!({"sort": "title"})),
            ("usage", json!({"by": "project"})),
            ("usage", json!({"by": "model"})),
            ("usage", json!({"by": "branch"})),
            ("search", json!({"query": "aside", "tool": SECRET})),
            ("find", json!({"query": SECRET})),
            ("find", json!({"query": format!("try {}", &SECRET[..9])})),
            ("read", json!({"conversation": SECRET})),
        ];
        for (name, guess) in &guesses {
            questions.extend(["list", "usage"].map(|tool| (tool, json!({*name: guess}))));
            questions.extend(["search", "find"].map(|tool| (tool, json!({*name: guess, "query": "try"}))));
        }
        questions.push(("search", json!({"file": guesses[0].1})));
        let answer = |(tool, arguments)| {
            let text = client.try_call(tool, &arguments).1;
            let text = ids.iter().fold(text, |text, id| text.replace(id, "ID"));
            // The first field is the time of the import.
            text.strip_prefix('{').and_then(|it| it.split_once(',')).map_or(&*text, |it| it.1).to_owned()
        };
        Vec::from_iter(questions.into_iter().map(answer))
    });
    assert_eq!(answers[0], answers[1]);
    assert!(answers[0][0].contains("[masked] try"), "{}", answers[0][0]);
}

const FINDINGS: &str = "derived/current/search/findings";

/// Whether masking remembers this secret, which it does by a hash.
fn is_remembered(home: &Home, secret: &str) -> bool {
    let (mut hash, mut spelled) = (Key::of(secret).0, Vec::new());
    while hash >= 0x80 {
        spelled.push(hash as u8 | 0x80);
        hash >>= 7;
    }
    spelled.push(hash as u8);
    let bytes = std::fs::read(home.archive().join(FINDINGS)).unwrap_or_default();
    bytes.windows(spelled.len()).any(|it| it == spelled)
}

#[cfg(unix)]
#[test]
fn what_masking_remembers_has_no_text_and_is_erased_with_the_conversation() {
    for command in ["export", "digest", "secrets", "secrets --child"] {
        let home = Home::with_claude_chat(&[&format!("DB_PASSWORD={SECRET}")]);
        home.import();
        assert!(!is_remembered(&home, SECRET));
        crate::terminal::on_terminal(home.command(command.split(' ')), "").success();
        assert!(is_remembered(&home, SECRET), "{command}");
        assert!(!home.archive_files_with(SECRET).iter().any(|path| path.ends_with("findings")));
        home.annals(["forget", "chat", "--yes"]).success();
        assert!(!is_remembered(&home, SECRET));
    }
}

#[test]
fn a_server_that_outlives_an_erasure_writes_no_secret_back() {
    for is_redacted in [false, true] {
        let home = Home::with_claude_chat(&[&format!("DB_PASSWORD={SECRET}")]);
        home.write(&claude_path("other"), claude_chat("other", &["DB_PASSWORD=Pq83mdl2Zr"]));
        home.import();
        let mut servers = [Client::start(&home), Client::start(&home)];
        servers.iter_mut().for_each(|it| drop(it.call("list", json!({}))));

        if is_redacted {
            crate::redact::redact(&home, SECRET);
        } else {
            home.json(["forget", "chat", "--yes"]);
        }
        servers[0].call("list", json!({}));
        servers.into_iter().for_each(Client::finish);

        assert!(is_remembered(&home, "Pq83mdl2Zr") && !is_remembered(&home, SECRET));
        assert!(home.archive_files_with(SECRET).is_empty());
    }
}

#[test]
fn what_masking_remembers_is_private_and_no_answer_needs_it() {
    let home = Home::with_claude_chat(&[&format!("DB_PASSWORD={SECRET}"), &format!("try {SECRET}")]);
    home.import();
    let (exported, path) = (|| home.annals(["export"]).success().stdout, home.archive().join(FINDINGS));
    let first = exported();
    home.annals(["secrets", "--child"]).success();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);

    let whole = std::fs::read(&path).unwrap();
    let altered =
        whole.iter().enumerate().map(|(at, &byte)| byte ^ u8::from(at + 1 == whole.len())).collect();
    for bytes in [whole[..whole.len() / 2].to_vec(), altered] {
        std::fs::write(&path, bytes).unwrap();
        home.annals(["verify"]).success();
        assert_eq!(exported(), first);
    }
    // As in an archive that is read-only, the file cannot be written.
    std::fs::remove_file(&path).and_then(|()| std::fs::create_dir(&path)).unwrap();
    assert_eq!(exported(), first);
    assert!(!first.contains(SECRET));
}

#[test]
fn a_word_is_no_commoner_for_the_secrets_that_hold_it() {
    let order = |secret: &str| {
        let home = Home::new();
        let chat = |name: &str, prompt: &str| home.write(&claude_path(name), claude_chat(name, &[prompt]));
        (0..30).for_each(|at| chat(&format!("leak-{at}"), &format!("export DB_PASSWORD=Xk92-{secret}-7fQ")));
        (0..30).for_each(|at| chat(&format!("repeat-{at}"), &format!("Try Xk92-{secret}-7fQ")));
        [("guess", "wombat"), ("other", "quokka"), ("another", "quokka")]
            .iter()
            .for_each(|(name, it)| chat(name, it));
        home.import();
        let found = Client::start(&home).call("find", json!({"query": "wombat quokka"}));
        found["conversations"][0]["title"].clone()
    };
    assert_eq!([order("wombat"), order("numbat")], ["wombat", "wombat"]);
}

#[test]
fn a_secret_is_masked_with_and_without_the_escapes_of_an_address_or_of_json() {
    for (marked, bare) in [
        ("postgres://bob:Kp9%40xLm%23v41Zq@db/shop", "Kp9@xLm#v41Zq"),
        ("DB_PASSWORD='Kp9@xLm#v41Zq'", "Kp9%40xLm%23v41Zq"),
        ("DB_PASSWORD='Pässw9rt7Kx2'", r"P\u00e4ssw9rt7Kx2"),
    ] {
        let home = Home::with_claude_chat(&[marked]);
        home.write(&claude_path("other"), claude_chat("other", &[&format!("try {bare} now")]));
        home.import();

        home.annals(["export", "other"]).success().says("try [masked] now");
    }
}

#[test]
fn forget_names_the_secrets_that_it_leaves_bare() {
    let home = Home::with_claude_chat(&[&format!("DB_PASSWORD={SECRET}"), "API_TOKEN=Pq83mdl2Zr7Ybb"]);
    home.write(&claude_path("other"), claude_chat("other", &[&format!("try {SECRET}")]));
    home.import();
    let other = home.json(["show", "other"])["id"].clone();

    assert!(home.annals(["forget", "chat"]).stdout.contains("first run `annals redact ID`"));
    let report = home.json(["forget", "chat", "--yes"]);

    let [left] = &report["secrets_left"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(left["places"][0]["conversation"], other);
    assert!(!report["secrets_left"].to_string().contains(SECRET));
}
