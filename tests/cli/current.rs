//! Who takes in new history unasked, who never does, and what annals says of what waits.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use annals_store::{Presence, Role, Store, WriterLock};
use serde_json::{Value, json};

use crate::home::{Home, Run, claude_chat, claude_path, claude_turn};
use crate::mcp::Client;
use crate::terminal::on_terminal;
use crate::watch::{Watch, until};

const SEARCH: [&str; 2] = ["search", "basket"];
const NEW: &str = "Try the basket.";

#[test]
fn a_query_on_a_terminal_takes_in_what_is_new_and_a_piped_one_does_not() {
    let home = Home::with_claude_chat(&["Hello."]);
    Run::of(&mut by_default(&home, &["import"])).success();
    home.append(&claude_path("chat"), claude_turn("chat", 1, NEW));

    assert!(!Run::of(&mut by_default(&home, &SEARCH)).stdout.contains(NEW));
    on_terminal(by_default(&home, &SEARCH), "").success().says(NEW);
}

#[test]
fn a_session_that_has_just_begun_can_be_marked() {
    let home = with_news();
    home.write(&claude_path("later"), claude_chat("later", &["Where is the invoice?"]));
    on_terminal(home.command(["star", "later"]), "").success();
    assert_eq!(home.json(["list", "--starred"])["conversations"][0]["native_id"], "later");
}

#[test]
fn a_query_makes_no_archive() {
    let home = Home::with_claude_chat(&[NEW]);
    on_terminal(home.command(["list"]), "").success().says("annals import");
    assert!(!home.archive().exists());
}

#[test]
fn a_named_archive_takes_in_nothing_unasked() {
    let (home, other) = (with_news(), Home::with_claude_chat(&["Mine."]));
    assert!(!on_terminal(by_flag(&home, &SEARCH), "").stdout.contains(NEW));

    // The flag counts even where the variable or the default would lead to the same folder.
    let mut both = home.command(SEARCH);
    both.arg("--archive").arg(home.archive());
    assert!(!on_terminal(both, "").stdout.contains(NEW));
    Run::of(home.command(SEARCH).env("ANNALS_ARCHIVE", "")).exits(2).says("ANNALS_ARCHIVE");

    other.import();
    let mut foreign = home.command(SEARCH);
    foreign.env("ANNALS_ARCHIVE", other.archive());
    assert!(!on_terminal(foreign, "").stdout.contains(NEW));

    // The variable names this home's own archive.
    on_terminal(home.command(SEARCH), "").says(NEW);
}

#[test]
fn a_query_waits_for_no_writer_and_no_mistake_stops_it() {
    let home = with_news();
    let lock = WriterLock::try_take(&store(&home), "compact").unwrap().unwrap();
    on_terminal(home.command(["list"]), "").success().says("Hello.").says("another annals is writing");
    lock.finish().unwrap();

    home.write(".config/annals/config.toml", "exlude = 1");
    on_terminal(home.command(["list"]), "").success().says("Hello.").says("config.toml, line 1");
    assert_eq!(home.archive_files_with("basket"), [] as [PathBuf; 0]);
}

#[test]
fn a_piped_query_leaves_every_file_as_it_was() {
    let home = Home::with_claude_chat(&["Hello.", "DB_PASSWORD=Xk29fjq0Lm"]);
    home.import();
    home.append(&claude_path("chat"), claude_turn("chat", 2, NEW));
    let files = || {
        let all = walkdir::WalkDir::new(home.archive()).into_iter().map(Result::unwrap);
        let state = |it: walkdir::DirEntry| {
            (it.path().to_owned(), (it.metadata().unwrap().modified().unwrap(), fs::read(it.path()).unwrap()))
        };
        BTreeMap::from_iter(all.filter(|it| it.file_type().is_file()).map(state))
    };
    let before = files();
    let queries = [
        "",
        "list",
        "projects",
        "find hello",
        "search hello",
        "show chat",
        "digest",
        "usage",
        "limits",
        "export",
        "export chat",
        "secrets",
        "log",
        "raw list",
        "status",
        "history /work/shop",
    ];
    for query in queries {
        home.annals(query.split_whitespace()).success();
        let after = files();
        let changed =
            Vec::from_iter(before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it)));
        assert!(changed.is_empty(), "`annals {query}` changed {changed:?}");
    }
}

#[test]
fn the_mcp_server_keeps_its_own_archive_current_once_no_other_watcher_does() {
    let home = with_news();
    let other = Presence::announce(&store(&home), Role::Watching).unwrap();
    let (named, mut own) = (Client::start(&home), Client::of(home.command(["mcp"])));
    let mut finds = |word: &str| own.call("search", json!({"query": word}))["hits"].get(0).is_some();
    std::thread::sleep(Duration::from_secs(1));
    assert!(!finds("basket"));

    drop(other);
    until(|| finds("basket"));
    own.finish();
    home.append(&claude_path("chat"), claude_turn("chat", 2, "Or the trolley."));
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(home.json(["status"])["archiving"], "off");
    named.finish();
}

#[test]
fn bare_annals_says_what_it_found_and_what_comes_next() {
    let home = Home::with_claude_chat(&["Hello."]);
    let bare = || home.annals([""; 0]).success();
    bare().says("not yet made").says("Claude Code").says("annals import").says("annals service install");
    assert!(!home.archive().exists());

    home.import();
    bare().says("Up to date   nothing new to import").says("annals find WORDS");
    home.annals(["--archive", "other"]).success().says("Next, each with --archive ");
    assert_eq!(home.json([])["sources"]["claude-code"]["conversations"], 1);
}

#[cfg(target_os = "linux")]
#[test]
fn bare_annals_offers_to_import_and_to_install_the_service() {
    use std::os::unix::fs::PermissionsExt;

    for (typed, is_imported, is_installed) in
        [("n\n", false, false), ("y\nn\n", true, false), ("y\ny\n", true, true)]
    {
        let home = Home::with_claude_chat(&["Hello."]);
        home.write("bin/systemctl", "#!/bin/sh\n");
        fs::set_permissions(home.path("bin/systemctl"), fs::Permissions::from_mode(0o700)).unwrap();
        let mut bare = home.command([""; 0]);
        bare.env("PATH", home.path("bin"));

        on_terminal(bare, typed).success().says("Archive this history now?");

        assert_eq!(home.conversations().len(), usize::from(is_imported));
        assert_eq!(home.path(".config/systemd/user/annals.service").exists(), is_installed);
    }
}

#[test]
fn status_says_whether_archiving_is_on_and_what_waits() {
    let home = with_news();
    home.annals(["status"]).success().says("Archiving    off").says("1 file, for `annals import`");

    let watch = Watch::start(&home);
    home.annals(["status"]).success().says("Archiving    on").says("nothing new to import");
    drop(watch);
    // A file that was only touched holds nothing new.
    set_modified(&home, &claude_path("chat"), SystemTime::now());
    let status = home.json(["status"]);
    assert_eq!((&status["archiving"], &status["unarchived"]["files"]), (&json!("off"), &json!(0)));
}

#[test]
fn status_warns_of_deletion_by_each_clients_own_setting() {
    let home = Home::with_claude_chat(&["Hello."]);
    let transcripts =
        [&*claude_path("chat"), ".gemini/tmp/shop/chats/session-1.jsonl", ".qoder/projects/shop/1.jsonl"];
    for path in transcripts.into_iter().chain([".claude/history.jsonl", ".qwen/projects/shop/chats/1.jsonl"])
    {
        home.write(path, claude_chat("chat", &["Hello."]));
        set_modified(&home, path, SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600));
    }
    let deletions = || {
        let brief = |it: &Value| json!([it["source"], it["files"], it["from"]]);
        Value::from_iter(
            home.json(["status"])["unarchived"]["deletions"].as_array().unwrap().iter().map(brief),
        )
    };
    let default = "2026-01-31T00:00:00.000Z";
    assert_eq!(deletions(), json!([["claude-code", 1, default], ["gemini-cli", 1, default]]));
    home.annals(["status"]).says("Claude Code may start deleting 1 waiting file whenever it next runs");

    home.write(".claude/settings.json", r#"{"cleanupPeriodDays": 36500}"#);
    home.write(".gemini/settings.json", r#"{"general": {"sessionRetention": {"enabled": false}}}"#);
    assert_eq!(deletions(), json!([["claude-code", 1, "2125-12-08T00:00:00.000Z"]]));
    home.annals(["status"]).says("from 2125-12-08 00:00 (cleanupPeriodDays)");

    home.write(".claude/settings.json", "{ torn");
    assert_eq!(deletions(), json!([]));
}

#[test]
fn a_projects_period_counts_if_it_is_shorter_and_an_administrators_always() {
    let home = Home::new();
    let project = home.path("shop");
    let chat = |name| claude_chat(name, &["Hello."]).replace("/work/shop", project.to_str().unwrap());
    home.write(&claude_path("known"), chat("known"));
    home.import();
    for path in [&*claude_path("waiting"), ".gemini/tmp/shop/chats/session-1.jsonl"] {
        home.write(path, chat("waiting"));
        set_modified(&home, path, SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600));
    }
    let days = |days: u32| json!({"cleanupPeriodDays": days});
    let age = json!({"general": {"sessionRetention": {"maxAge": "7d"}}});
    for (file, settings, client, day) in [
        (home.path("shop/.claude/settings.json"), days(90), 0, "01-31"),
        (home.path("shop/.claude/settings.local.json"), days(3), 0, "01-04"),
        (home.scratch("managed/managed-settings.json"), days(40), 0, "02-10"),
        (home.scratch("managed/managed-settings.d/10-law.json"), days(10), 0, "01-11"),
        (home.scratch("managed/settings.json"), age, 1, "01-08"),
    ] {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, settings.to_string()).unwrap();
        let from = &home.json(["status"])["unarchived"]["deletions"][client]["from"];
        assert_eq!(*from, json!(format!("2026-{day}T00:00:00.000Z")), "{file:?}");
    }
}

#[test]
fn the_period_of_a_project_that_is_not_archived_yet_counts() {
    let home = Home::new();
    let [shop, blog] = ["shop", "blog"].map(|it| home.path(it).to_str().unwrap().to_owned());
    let gemini = |name: &str| format!(".gemini/tmp/{name}/chats/session-1.jsonl");
    for path in [claude_path("chat"), gemini("shop"), gemini("blog"), gemini("other")] {
        home.write(&path, claude_chat("chat", &["Hello."]).replace("/work/shop", &shop));
        set_modified(&home, &path, SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600));
    }
    let retention = |it: Value| json!({"general": {"sessionRetention": it}}).to_string();
    let deletion = |client: usize| {
        let status = home.json(["status"]);
        let it = &status["unarchived"]["deletions"][client];
        json!([it["files"], it["from"]])
    };
    home.write("shop/.claude/settings.json", r#"{"cleanupPeriodDays": 3}"#);
    assert_eq!(deletion(0), json!([1, "2026-01-04T00:00:00.000Z"]));

    home.write(".gemini/settings.json", retention(json!({"enabled": false})));
    home.write("shop/.gemini/settings.json", retention(json!({"enabled": true, "maxAge": "7d"})));
    home.write(".gemini/tmp/shop/.project_root", shop + "\n");
    assert_eq!(deletion(1), json!([1, "2026-01-08T00:00:00.000Z"]));

    home.write("blog/.gemini/settings.json", retention(json!({"enabled": true, "maxAge": "2d"})));
    home.write(".gemini/projects.json", json!({"projects": {blog: "blog"}}).to_string());
    assert_eq!(deletion(1), json!([2, "2026-01-03T00:00:00.000Z"]));
}

#[test]
fn an_export_counts_as_an_import() {
    let home = Home::new();
    let said = json!({"uuid": "1", "sender": "human", "text": "Why?", "created_at": "2026-01-05T10:00:00Z"});
    home.write(
        "conversations.json",
        json!([{"uuid": "sky", "name": "Sky", "chat_messages": [said]}]).to_string(),
    );
    let report = home.json(["import", home.path("conversations.json").to_str().unwrap()]);
    assert_eq!(home.json(["status"])["last_import"], report["time"]);
}

#[test]
fn a_list_during_the_first_import_says_so() {
    let home = Home::new();
    let _import = Presence::announce(&store(&home), Role::Importing).unwrap();
    let run = home.annals(["list"]).success().says("An import is running");
    assert!(!run.stderr.contains("no conversation yet"), "{run:?}");
}

#[test]
fn a_partial_import_keeps_what_is_known_of_the_other_skipped_files() {
    let home = Home::with_claude_chat(&["Hello."]);
    [".claude/.credentials.json", ".codex/auth.json", "backup/.claude/history.jsonl"]
        .iter()
        .for_each(|it| home.write(it, "{}\n"));
    set_modified(&home, &claude_path("chat"), SystemTime::now() - Duration::from_secs(9 * 86_400));
    let archive = annals_rebuild::Archive::open(&home.archive()).unwrap();
    let skipped = || annals_rebuild::last_import::report(&archive).unwrap().skipped;
    home.import();
    let whole = skipped();
    assert_eq!(whole.len(), 2);

    for part in [["--source", "codex"], ["--since", "1d"], ["--home", home.path("backup").to_str().unwrap()]]
    {
        home.annals(["import"].into_iter().chain(part)).success();
        assert_eq!(skipped(), whole, "{part:?}");
    }
    home.remove(".codex/auth.json");
    home.import();
    assert_eq!(skipped().len(), 1);
}

/// An archived chat, to which [`NEW`] has been added since.
fn with_news() -> Home {
    let home = Home::with_claude_chat(&["Hello."]);
    home.import();
    home.append(&claude_path("chat"), claude_turn("chat", 1, NEW));
    home
}

fn by_default(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.command(arguments);
    command.env_remove("ANNALS_ARCHIVE");
    command
}

fn by_flag(home: &Home, arguments: &[&str]) -> Command {
    let mut command = by_default(home, arguments);
    command.arg("--archive").arg(home.archive());
    command
}

fn store(home: &Home) -> Store {
    Store::open(&home.archive()).unwrap()
}

fn set_modified(home: &Home, path: &str, time: SystemTime) {
    File::options().write(true).open(home.path(path)).unwrap().set_modified(time).unwrap();
}
