use annals_migrate::Action::{Drop, Import};
use annals_migrate::Client::{ClaudeCode, Codex, QwenCode};
use annals_migrate::{Error, Migrator, Progress, Request, State};
use serde_json::json;

use crate::home::{Home, expect};

fn with_servers() -> Home {
    let home = Home::new();
    home.put(
        ".claude.json",
        json!({ "mcpServers": { "db": { "command": "db" }, "wiki": { "command": "wiki" } } }),
    );
    home
}

#[test]
fn a_broken_file_is_left_alone_and_stops_nothing_else() {
    let home = with_servers();
    home.put(".claude/settings.json", "{ // a comment\n}").put(".claude/CLAUDE.md", "Hello.");
    home.put(".codex/config.toml", "a = 1\ntoken = hunter2\n");
    let receipt = home.apply(ClaudeCode, Codex);
    expect(
        &receipt.plan,
        &[
            ("mcp:db", Drop, "line 2"),
            ("setting:settings.json", Drop, "line 1"),
            ("instructions:CLAUDE.md", Import, ""),
        ],
    );
    assert_eq!(home.text(".codex/config.toml"), "a = 1\ntoken = hunter2\n");
    assert!(!format!("{receipt:?}").contains("hunter2"));
}

#[test]
fn an_edit_made_during_the_write_is_kept_and_has_the_last_word() {
    let home = with_servers();
    let mut edits = ["model = 'a'\n", "model = 'b'\n[mcp_servers.db]\ncommand = 'mine'\n"].into_iter();
    let mut stages = 0;
    let migration = home.migrator().begin(&Request::new(ClaudeCode, Codex)).unwrap();
    let receipt = migration.run(&mut |progress| {
        stages += usize::from(matches!(progress, Progress::Writing(_)));
        // The third stage of each attempt is the last before the rename.
        if let Some(text) = (stages % 3 == 0).then(|| edits.next()).flatten() {
            home.put(".codex/config.toml", text);
        }
    });
    let receipt = receipt.unwrap();
    expect(&receipt.plan, &[("mcp:db", annals_migrate::Action::Skip, "already"), ("mcp:wiki", Import, "")]);
    let theirs = "model = 'b'\n[mcp_servers.db]\ncommand = 'mine'\n";
    assert_eq!(
        home.text(".codex/config.toml"),
        format!("{theirs}\n[mcp_servers.wiki]\ncommand = \"wiki\"\n")
    );
    home.migrator().undo(&receipt.id).unwrap();
    assert_eq!(home.text(".codex/config.toml"), theirs);
}

#[test]
fn a_file_that_never_rests_fails_its_items_and_can_be_finished() {
    let home = with_servers();
    let mut starts = 0;
    let migration = home.migrator().begin(&Request::new(ClaudeCode, QwenCode)).unwrap();
    let receipt = migration.run(&mut |_| {
        starts += 1;
        home.put(".qwen/settings.json", json!({ "starts": starts }));
    });
    let receipt = receipt.unwrap();
    assert_eq!((receipt.state, receipt.failed.len()), (State::Incomplete, 2));
    let finished = home.migrator().reopen(&receipt.id).unwrap().run(&mut |_| {}).unwrap();
    assert_eq!((finished.state, finished.done), (State::Done, 2));
    assert_eq!(home.settings(".qwen/settings.json")["starts"], starts);
}

#[test]
fn one_migration_runs_at_a_time_and_can_be_followed() {
    let home = with_servers();
    let (migrator, request) = (home.migrator(), Request::new(ClaudeCode, Codex));
    let migration = migrator.begin(&request).unwrap();
    let id = migration.id().to_owned();
    assert!(matches!(migrator.begin(&request), Err(Error::Busy)));
    assert_eq!(migrator.status(&id).unwrap().state, State::Running);
    drop(migration);
    assert_eq!(migrator.status(&id[..4]).unwrap().state, State::Interrupted);
}

#[test]
fn the_clients_own_variables_move_their_folders() {
    let home = Home::new();
    home.put("c/.claude.json", json!({ "mcpServers": { "db": { "command": "db" } } }));
    let variables = [("CLAUDE_CONFIG_DIR", "~/c"), ("CODEX_HOME", "~/x")]
        .map(|(name, value)| (name.into(), value.into()));
    let migrator = Migrator::new(
        home.archive(),
        annals_clients::Homes::new(home.root.clone(), variables),
        home.import_options(),
    );
    migrator.begin(&Request::new(ClaudeCode, Codex)).unwrap().run(&mut |_| {}).unwrap();
    assert_eq!(home.text("x/config.toml"), "[mcp_servers.db]\ncommand = \"db\"\n");
}

#[cfg(unix)]
#[test]
fn links_are_followed_at_home_but_never_out_of_a_project_or_into_the_source() {
    let home = with_servers();
    home.put("dotfiles/codex.toml", "# mine\n").link(".codex/config.toml", "dotfiles/codex.toml");
    home.put("dotfiles/tidy/SKILL.md", "Tidy.")
        .put("secret", "key")
        .link(".claude/skills/tidy", "dotfiles/tidy");
    home.link("dotfiles/tidy/key", "secret");
    home.link("shop/CLAUDE.md", "secret");
    home.put("shop/.claude/skills/ship/SKILL.md", "Ship.").link("shop/.agents", "dotfiles");
    home.put(".claude/agents/a.md", "---\nname: a\ndescription: d\n---\nWork.")
        .link(".codex/agents", ".claude/agents");
    expect(
        &home.apply(ClaudeCode, Codex).plan,
        &[
            ("instructions:shop/CLAUDE.md", Drop, "out of the project"),
            ("skill:shop/ship", Drop, "out of the project"),
            ("subagent:a", Drop, "source's own"),
        ],
    );
    assert!(
        home.path(".codex/config.toml").is_symlink()
            && home.text("dotfiles/codex.toml").contains("mcp_servers.db")
    );
    assert!(
        home.path(".agents/skills/tidy/SKILL.md").is_file() && !home.path(".agents/skills/tidy/key").exists()
    );
}
