//! History outside the clients' usual folders: in further roots, in other homes, and inside projects.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::home::{Home, Run, claude_chat, claude_path};

const CONFIG: &str = ".config/annals/config.toml";
pub(crate) const AIDER: &str = ".aider.chat.history.md";

pub(crate) fn aider_chat(hour: u8, prompt: &str) -> String {
    format!(
        "\n# aider chat started at 2026-01-01 {hour:02}:00:00\n\n> Model: m with diff edit format  \n\n#### {prompt}  \n"
    )
}

/// Makes a project known to the archive, by a conversation of another client.
pub(crate) fn work_in(home: &Home, session: &str, project: &Path) {
    home.write(
        &claude_path(session),
        claude_chat(session, &["Hello."]).replace("\"/work/shop\"", &json!(project).to_string()),
    );
}

pub(crate) fn projects_of_aider(home: &Home) -> Vec<PathBuf> {
    let conversations = home.conversations().into_iter().filter(|it| it["source"] == "aider");
    let mut projects = Vec::from_iter(conversations.map(|it| PathBuf::from(it["project"].as_str().unwrap())));
    projects.sort();
    projects
}

#[test]
fn further_roots_and_homes_are_read_and_restored_to() {
    let home = Home::new();
    let chat = |root: &str, name| claude_path(name).replace(".claude", root);
    let roots = [(".claude-work", "a"), ("old/1/.claude", "b"), (".config/claude", "c")];
    roots.iter().for_each(|(root, name)| home.write(&chat(root, name), claude_chat(name, &[name])));
    home.write(CONFIG, "[imports]\nhomes = ['~/old/*']\nroots.claude-code = ['~/.claude-*']");
    assert_eq!(home.import()["files_stored"], 3);

    home.remove(&chat(".claude-work", "a"));
    home.annals(["restore", "a"]).success();
    assert!(home.path(&chat(".claude-work", "a")).is_file());
    // `claude --resume` looks only in its own folder.
    home.annals(["resume", "c"]).success();
    assert!(home.path(&claude_path("c")).is_file());
}

#[test]
fn one_import_looks_in_the_projects_that_it_learns_and_in_no_other_folder() {
    let home = Home::new();
    for (hour, project) in (1..).zip(["shop", "code/blog", "unknown", "shop/vendor"]) {
        home.write(&format!("{project}/{AIDER}"), aider_chat(hour, "Why?"));
    }
    home.write("shop/.git/HEAD", "");
    work_in(&home, "chat", &home.path("shop").join("src"));
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']");
    assert_eq!(home.import()["files_stored"], 3);
    assert_eq!(projects_of_aider(&home), [home.path("code/blog"), home.path("shop")]);
    assert_eq!(home.import()["files_unchanged"], 3);
}

#[cfg(unix)]
#[test]
fn neither_an_excluded_project_nor_a_linked_file_is_read() {
    let home = Home::new();
    home.write(&format!("code/acme/{AIDER}"), aider_chat(1, "zqhidden"));
    home.write("code/cloned/README", "");
    let link =
        |target: &str, name: &str| std::os::unix::fs::symlink(home.path(target), home.path(name)).unwrap();
    link("code/acme", "code/alias");
    link(&format!("code/acme/{AIDER}"), &format!("code/cloned/{AIDER}"));
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']\nexclude = ['~/code/acme']");
    assert_eq!(home.import()["files_stored"], 0);
    assert_eq!(home.archive_files_with("acme"), [] as [PathBuf; 0]);
}

#[test]
fn forgetting_a_project_takes_the_starts_of_aider_that_had_only_commands() {
    let home = Home::new();
    home.write(&format!("acme/{AIDER}"), aider_chat(1, "Why?") + &aider_chat(2, "/run cat zqhidden"));
    home.write(CONFIG, "[imports]\nprojects = ['~/acme']");
    home.import();
    home.json(["forget", "--project", "acme", "--yes"]);
    home.import();
    assert_eq!(home.archive_files_with("zqhidden"), [] as [PathBuf; 0]);
}

#[test]
fn a_backups_projects_keep_their_names_and_their_exclusions() {
    let (home, backup) = (Home::new(), Home::new());
    for (hour, name) in [(1, "shop"), (2, "acme")] {
        work_in(&backup, name, Path::new(&format!("/Users/ann/{name}")));
        backup.write(&format!("{name}/{AIDER}"), aider_chat(hour, "Why?"));
    }
    // A backup's records may name a folder of this machine, which is not the backup's.
    work_in(&backup, "here", &home.path("here"));
    home.write(&format!("here/{AIDER}"), aider_chat(3, "Why?"));
    home.write(CONFIG, "[imports]\nexclude = ['/home/ann/acme']");
    home.annals(["import", "--home", backup.path("").to_str().unwrap()]).success();
    assert_eq!(projects_of_aider(&home), [Path::new("/Users/ann/shop")]);
    home.annals(["restore", "20260101T010000-shop"]).exits(1).says("not on this machine");
}

#[test]
fn history_is_restored_into_its_project_without_its_keys_or_a_forgotten_session() {
    let (home, file) = (Home::new(), format!("shop/{AIDER}"));
    let history =
        aider_chat(1, "First,") + "> aider --api-key a=zqsecret  \n" + &aider_chat(2, "zqforgotten");
    home.write(&file, history + &aider_chat(3, "Third"));
    home.write(CONFIG, "[imports]\nprojects = ['~/shop']");
    home.import();
    home.annals(["restore", "20260101T010000-shop"]).success();
    home.annals(["forget", "--yes", "20260101T020000-shop"]).success();

    home.remove(&file);
    home.annals(["restore", "20260101T010000-shop"]).success();
    let restored = std::fs::read_to_string(home.path(&file)).unwrap();
    assert!(restored.contains("First,") && !restored.contains("zq"), "{restored}");
    home.import();
    assert_eq!(home.prompts("20260101T030000-shop"), ["Third"]);
    assert_eq!(home.conversations().len(), 2);
}

#[test]
fn a_renamed_project_has_its_sessions_once_and_none_that_was_forgotten() {
    let home = Home::new();
    home.write(
        &format!("code/shop/{AIDER}"),
        aider_chat(1, "Why?") + &aider_chat(2, "zqforgotten") + "\nBecause\n",
    );
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']");
    home.import();
    home.annals(["forget", "--yes", "20260101T020000-shop"]).success();

    std::fs::rename(home.path("code/shop"), home.path("code/store")).unwrap();
    home.append(&format!("code/store/{AIDER}"), aider_chat(3, "And now?"));
    home.import();
    assert_eq!(projects_of_aider(&home), [home.path("code/store"), home.path("code/store")]);
    assert_eq!(home.archive_files_with("zqforgotten"), [] as [PathBuf; 0]);
}

#[test]
fn a_local_time_keeps_the_zone_of_its_import() {
    let home = Home::new();
    home.write(&format!("shop/{AIDER}"), aider_chat(10, "Why?"));
    home.write(CONFIG, "[imports]\nprojects = ['~/shop']");
    Run::of(home.command(["import"]).env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")).success();
    assert_eq!(home.conversations()[0]["started_at"], "2026-01-01T09:00:00.000Z");
    home.annals(["rebuild", "--from-raw"]).success();
    assert_eq!(home.conversations()[0]["started_at"], "2026-01-01T09:00:00.000Z");
}

#[test]
fn a_session_that_was_archived_as_pis_is_not_archived_again() {
    let (home, path) =
        (Home::new(), ".pi/agent/sessions/-shop/2026-01-01T00-00-00-000Z_0123456789abcdef.jsonl");
    let header = json!({"type": "session", "id": "0123456789abcdef", "cwd": "/work/shop"});
    let prompt = json!({"type": "message", "id": "a", "message": {"role": "user", "content": "Why?"}});
    home.write(path, format!("{header}\n{prompt}\n"));
    home.import();
    Run::of(home.command(["import"]).env("PI_CODING_AGENT_DIR", home.path(".pi/agent"))).success();
    assert_eq!(Vec::from_iter(home.conversations().iter().map(|it| &it["source"])), ["pi"]);
}

#[test]
fn forgetting_spares_the_sessions_that_a_script_began_alike() {
    let home = Home::new();
    for name in ["shop", "blog", "wiki"] {
        home.write(&format!("code/{name}/{AIDER}"), aider_chat(1, "Lint") + &format!("\nzq{name}\n"));
    }
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']");
    home.import();
    home.annals(["forget", "--yes", "20260101T010000-shop"]).success();
    home.annals(["forget", "--yes", "--project", home.path("code/blog").to_str().unwrap()]).success();
    home.import();
    assert_eq!(projects_of_aider(&home), [home.path("code/wiki")]);
    assert!(home.archive_files_with("zqshop").is_empty() && home.archive_files_with("zqblog").is_empty());
}

#[test]
fn usage_says_that_a_droid_total_is_short_once_the_compressed_session_goes_on() {
    let home = Home::new();
    let write = |name: &str, lines: &[serde_json::Value], input: u64| {
        let text = String::from_iter(lines.iter().map(|it| format!("{it}\n")));
        home.write(&format!(".factory/sessions/{name}.jsonl"), text);
        let settings = json!({"tokenUsage": {"inputTokens": input, "outputTokens": input / 10}});
        home.write(&format!(".factory/sessions/{name}.settings.json"), settings.to_string());
        home.import();
    };
    let said = |hour: u8| {
        let time = format!("2026-01-05T0{hour}:00:00Z");
        json!({"type": "message", "timestamp": time, "message": {"role": "user", "content": time}})
    };
    let lacking = || home.json(["usage"])["summary"]["responses_without_input"].clone();
    write("old", &[said(1)], 100);
    write("new", &[json!({"type": "session_start", "parent": "old"}), said(2)], 500);
    let is_partial = |id: &str| {
        home.conversations().iter().find(|it| it["native_id"] == id).unwrap()["tokens_partial"].clone()
    };
    assert_eq!((lacking(), is_partial("new")), (json!(0), json!(false)));
    write("old", &[said(1), said(3)], 200);
    assert_eq!(lacking(), 1);
    assert_eq!(home.json(["usage"])["summary"]["responses_without_output"], 1);
    home.annals(["usage", "--by", "conversation"]).success().says(" 300+ ").says(" 30+ ");
    assert_eq!(["old", "new"].map(is_partial), [json!(false), json!(true)]);
    home.annals(["show", "new"]).success().says("at least 300 in, 30 out");
}

#[test]
fn the_times_in_a_file_of_hermes_are_those_of_the_importing_machine() {
    let home = Home::new();
    let message = json!({"role": "user", "content": "Hi", "timestamp": "2026-01-05T10:00:00"});
    home.write(".hermes/sessions/s.jsonl", format!("{message}\n"));
    Run::of(home.command(["import"]).env("TZ", "JST-9")).success();
    assert_eq!(home.conversations()[0]["started_at"], "2026-01-05T01:00:00.000Z");
}
