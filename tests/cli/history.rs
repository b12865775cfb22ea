//! `annals history`

use serde_json::{Value, json};

use crate::home::{Home, Run, noise};
use crate::mcp::Client;
use crate::session::Session;

/// The content, and the causes for doubt.
fn cat(home: &Home, more: &[&str]) -> (String, Vec<String>) {
    let file =
        home.annals(["history", "/work/shop/a.txt", "--cat", "--json"].iter().chain(more)).success().json();
    let causes = Vec::from_iter(
        file["doubts"].as_array().unwrap().iter().map(|it| it["cause"].as_str().unwrap().to_owned()),
    );
    assert_eq!(file["exact"], causes.is_empty());
    (file["content"].as_str().unwrap().to_owned(), causes)
}

fn known(content: &str, causes: &[&str]) -> (String, Vec<String>) {
    (content.to_owned(), causes.iter().map(|it| (*it).to_owned()).collect())
}

#[test]
fn every_edit_is_listed_over_conversations_and_worktrees() {
    let home = Home::new();
    let mut first = Session::new("first", 1);
    first.prompt("Start.").write("src/a.txt", "one\n").write("a.txt", "top\n");
    first
        .prompt("Go on.")
        .edit("src/a.txt", ["one", "two"], None)
        .run("sed -i s/two/2/ src/a.txt", "")
        .save(&home);
    for (name, folder) in [("tree", "/work/shop/.claude/worktrees/fix"), ("other", "/work/blog")] {
        let mut session = Session::new(name, 2);
        session.folder = folder.to_owned();
        session.prompt(name).write("src/a.txt", "three\n").save(&home);
    }
    let prompts = |path| {
        Vec::from_iter(
            home.json(["history", path])["edits"].as_array().unwrap().iter().map(|it| it["prompt"].clone()),
        )
    };
    assert_eq!(prompts("/work/shop/src/a.txt"), ["tree", "Go on.", "Go on.", "Start."]);
    assert_eq!(prompts("/work/shop/a.txt"), ["Start."]);
    assert_eq!(
        [
            prompts("/work/shop/src").len(),
            prompts("/work/shop").len(),
            prompts("src/a.txt").len(),
            prompts("b.txt").len()
        ],
        [4, 5, 5, 0]
    );
    home.annals(["history", "/work/shop/src/a.txt"])
        .success()
        .says("-one\n    +two")
        .says("sed -i")
        .says("4 of 4");
    home.annals(["history", "src/a.txt", "--cat"]).exits(1).says("several files");
    assert_eq!(
        home.annals(["history", "src/a.txt", "--cat", "--project", "blog"]).success().stdout,
        "three\n"
    );
}

#[test]
fn a_file_that_cowork_changed_in_its_virtual_machine_is_the_persons_own() {
    let (home, task) = (Home::new(), ".config/Claude/local-agent-mode-sessions/o/a/local_1");
    let inside = "/sessions/vm/mnt/shop/a.txt";
    let calls = [
        ("Write", json!({"file_path": inside, "content": "one\n"})),
        ("Edit", json!({"file_path": inside, "old_string": "one", "new_string": "two"})),
    ];
    let mut said = vec![("user", json!("Count."))];
    for (name, input) in calls {
        said.push(("assistant", json!([{"type": "tool_use", "id": name, "name": name, "input": input}])));
        said.push(("user", json!([{"type": "tool_result", "tool_use_id": name, "content": "Done"}])));
    }
    let log = String::from_iter(said.into_iter().enumerate().map(|(at, (role, content))| {
        let (id, time) = (at.to_string(), format!("2026-01-05T10:00:0{at}Z"));
        let message = json!({"id": id, "role": role, "content": content});
        format!("{}\n", json!({"type": role, "uuid": id, "_audit_timestamp": time, "message": message}))
    }));
    home.write(&format!("{task}/audit.jsonl"), log);
    home.import();
    home.write(&format!("{task}.json"), r#"{"cwd": "/sessions/vm", "userSelectedFolders": ["/work/shop"]}"#);
    home.import();

    assert_eq!(home.conversations()[0]["files"], json!(["/work/shop/a.txt"]));
    assert_eq!(cat(&home, &[]).0, "two\n");
}

#[test]
fn a_new_clone_or_worktree_has_the_edits_of_its_project() {
    let home = Home::new();
    for name in ["shop", "store", "blog"] {
        let mut session = Session::new(name, 1);
        session.folder = format!("/work/{name}");
        session.prompt(name).write("a.txt", "one\n").save(&home);
    }
    home.annals(["projects", "merge", "shop", "store"]).success();
    let total = |folder: &str, path: &str| {
        home.write(&format!("{folder}/.git"), "");
        let mut command = home.command(["history", path, "--json"]);
        Run::of(command.current_dir(home.path(folder))).success().json()["total"].clone()
    };
    for folder in ["code/store", "code/shop", "code/shop/.worktrees/tax"] {
        assert_eq!(total(folder, "a.txt"), 2, "{folder}");
    }
    assert_eq!(total("code/blog", "."), 1);
    assert_eq!(total("code/other", "a.txt"), 0);
}

#[test]
fn content_is_exact_only_where_the_whole_file_was_seen() {
    let (home, mut session) = (Home::new(), Session::new("chat", 1));
    session.prompt("Work.").edit("a.txt", ["zero", "one"], None).save(&home);
    home.annals(["history", "a.txt", "--cat"]).exits(1).says("no whole copy");
    session.write("a.txt", "one\r\n\tend").save(&home);
    assert_eq!(home.annals(["history", "a.txt", "--cat"]).success().says("Exact").stdout, "one\r\n\tend");
    session.edit("a.txt", ["one", "two"], Some("typed\none\n")).save(&home);
    assert_eq!(cat(&home, &[]), known("typed\ntwo\n", &[]));
    session.edit("a.txt", ["two", "three"], None).save(&home);
    assert_eq!(cat(&home, &[]), known("typed\nthree\n", &["replayed"]));
    home.annals(["history", "a.txt", "--cat"]).exits(1).says("Not exact");
    session.edit("a.txt", ["unseen", "four"], None).edit("a.txt", ["typed", "five"], None).save(&home);
    assert_eq!(cat(&home, &[]), known("typed\nthree\n", &["replayed", "misfit"]));
    session.read("a.txt", "six\n").run("cargo fmt", "").save(&home);
    assert_eq!(cat(&home, &[]), known("six\n", &["sweep"]));
    session.run("cat > a.txt <<'E'\n$seven\nE", "").run("rm a.txt", "").save(&home);
    assert_eq!(cat(&home, &[]), known("$seven\n", &["command"]));

    let edits = home.json(["history", "a.txt"])["edits"].clone();
    let at = |number: usize| cat(&home, &["--at", &edits[number]["message"].as_str().unwrap()[..10]]);
    assert_eq!([at(1), at(5)], [known("$seven\n", &[]), known("typed\ntwo\n", &[])]);
    home.annals(["history", "a.txt", "--cat", "--at", "nothing"]).exits(1).says("has this message");
}

#[test]
fn a_later_point_is_exact_only_if_the_next_call_found_the_same() {
    for (found, causes) in [("one\n", &[][..]), ("one\ntyped\n", &["unwatched"])] {
        let home = Home::new();
        Session::new("first", 1).prompt("Start.").write("a.txt", "one\n").save(&home);
        Session::new("second", 3).prompt("Go on.").edit("a.txt", ["one", "two"], Some(found)).save(&home);
        assert_eq!(cat(&home, &["--until", "2026-01-02"]), known("one\n", causes));
    }
}

#[test]
fn another_projects_file_is_not_exact() {
    let (home, mut session) = (Home::new(), Session::new("chat", 1));
    session.folder = "/work/blog".to_owned();
    session.prompt("Start.").write("src/a.txt", "one\n").save(&home);
    home.annals(["history", "/work/shop/src/a.txt", "--cat"]).exits(1).says("another project's file");
    home.annals(["history", "src/a.txt", "--cat"]).success().says("Exact");
}

#[test]
fn an_agent_gets_edits_and_content_in_pages() {
    let (home, mut session, text) =
        (Home::new(), Session::new("chat", 1), noise(1, 30_000).replace(' ', " é\n"));
    session.prompt("Count.");
    (0..25).for_each(|number| _ = session.write("a.txt", &format!("{number}\n")));
    session.write("a.txt", &text).save(&home);
    let mut client = Client::start(&home);
    assert_eq!(client.all("history", json!({"path": "a.txt"}), "edits").len(), 26);
    let (mut content, mut cursor) = (String::new(), json!("0"));
    while cursor != Value::Null {
        let page = client.call("history", json!({"path": "a.txt", "cat": true, "cursor": cursor}));
        content += page["content"].as_str().unwrap();
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(content, text);
}

#[test]
fn a_file_that_one_call_names_in_two_ways_is_not_exact() {
    let (home, mut session) = (Home::new(), Session::new("chat", 1));
    session.prompt("Work.").write("a.txt", "old\n");
    session.run("cat > /work/shop/a.txt <<'E'\nnew\nE\nsed -i s/new/x/ a.txt", "").save(&home);
    assert_eq!(cat(&home, &[]), known("old\n", &["misfit"]));
}

#[test]
fn a_here_document_is_in_doubt_after_any_other_program_of_its_script() {
    for (rest, causes) in
        [("wc -l a.txt", &[][..]), ("sort -o a.txt a.txt", &["command"]), ("./generate", &["command"])]
    {
        let (home, mut session) = (Home::new(), Session::new("chat", 1));
        session.prompt("Work.").run(&format!("cat > a.txt <<'E'\nb\na\nE\n{rest}"), "").save(&home);
        assert_eq!(cat(&home, &[]), known("b\na\n", causes), "{rest}");
    }
}

#[test]
fn a_copy_is_in_doubt_after_a_change_that_does_not_name_it() {
    for (folder, command, causes) in [
        ("/work/shop", "ruff format .", &["sweep"][..]),
        ("/work/shop", "for f in a.txt; do echo x >> $f; done", &["sweep"]),
        ("/work/shop", "cd nope; sed -i s/one/two/ a.txt", &["sweep"]),
        ("/work", "rm -r shop", &["command"]),
        ("/work/blog", "ruff format .", &[]),
    ] {
        let (home, mut later) = (Home::new(), Session::new("later", 2));
        Session::new("first", 1).prompt("Start.").write("a.txt", "one\n").save(&home);
        later.folder = folder.to_owned();
        later.prompt("Tidy up.").run(command, "").save(&home);
        assert_eq!(cat(&home, &[]), known("one\n", causes), "{command} in {folder}");
    }
}

#[test]
fn a_partial_read_may_contradict_a_copy() {
    for (found, causes) in [("two", &[][..]), ("typed", &["misfit"])] {
        let (home, mut session) = (Home::new(), Session::new("chat", 1));
        session.prompt("Work.").write("a.txt", "one\ntwo\n");
        let file = json!({"content": found, "startLine": 2, "numLines": 1, "totalLines": 3});
        session.call("Read", json!({"file_path": "/work/shop/a.txt", "offset": 2, "limit": 1}));
        session.result(found, json!({"file": file})).save(&home);
        assert_eq!(cat(&home, &[]), known("one\ntwo\n", causes));
    }
}

#[test]
fn a_file_is_followed_through_a_patch_that_moved_it() {
    let (home, mut session) = (Home::new(), Session::new("chat", 1));
    let patch =
        "*** Begin Patch\n*** Update File: old.txt\n*** Move to: a.txt\n@@\n-one\n+two\n*** End Patch";
    session.prompt("Work.").write("old.txt", "one\nend\n");
    session.run(&format!("apply_patch <<'E'\n{patch}\nE"), "").save(&home);
    assert_eq!(home.json(["history", "/work/shop/a.txt"])["total"], 2);
    assert_eq!(cat(&home, &[]), known("two\nend\n", &["replayed"]));
}

#[test]
fn names_that_differ_in_case_are_two_files() {
    let home = Home::new();
    Session::new("chat", 1).prompt("Work.").write("a.txt", "small\n").write("A.txt", "big\n").save(&home);
    assert_eq!(cat(&home, &[]), known("small\n", &[]));
}
