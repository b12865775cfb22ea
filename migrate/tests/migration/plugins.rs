use annals_migrate::Action::{Drop, Import, Skip};
use annals_migrate::Client::{ClaudeCode, Codex, QwenCode};
use annals_migrate::{Pick, Request};
use serde_json::{Value, json};

use crate::home::{Home, expect};

/// A Claude Code that has enabled these plugins from the local marketplace `team`.
fn with_plugins(names: &[&str]) -> Home {
    let home = Home::new();
    let list: Value =
        names.iter().map(|name| json!({ "name": name, "source": format!("./{name}") })).collect();
    home.put("market/.claude-plugin/marketplace.json", json!({ "name": "team", "plugins": list }));
    let enabled: Value = names.iter().map(|name| (format!("{name}@team"), true)).collect();
    let team = json!({ "team": { "source": { "source": "directory", "path": "HOME/market" } } });
    home.put(".claude/settings.json", json!({ "enabledPlugins": enabled, "extraKnownMarketplaces": team }));
    home
}

#[test]
fn a_bare_skill_gets_a_manifest_and_says_where_it_came_from() {
    let home = with_plugins(&["solo"]);
    home.put("market/solo/SKILL.md", "Steps.\n").put("market/solo/notes.txt", "More.");
    home.apply(ClaudeCode, QwenCode);
    assert_eq!(
        home.settings(".qwen/extensions/solo/qwen-extension.json"),
        json!({ "name": "solo", "version": "local" })
    );
    assert_eq!(
        home.text(".qwen/extensions/solo/skills/solo/SKILL.md"),
        "---\nname: solo\ndescription: Steps.\n---\nSteps.\n"
    );
    assert_eq!(home.text(".qwen/extensions/solo/skills/solo/notes.txt"), "More.");
    assert_eq!(home.settings(".qwen/extensions/solo/.annals-origin.json")["marketplace"], "team");
    assert_eq!(home.settings(".qwen/extensions/marketplaces.json")[0]["type"], "local");
    expect(
        &home.apply(QwenCode, Codex).plan,
        &[("plugin:solo", Import, ""), ("marketplace:team", Import, "")],
    );
}

#[test]
fn a_plugin_moves_only_if_all_that_it_runs_does() {
    let home = with_plugins(&["asks", "serves", "climbs"]);
    home.put(
        "market/asks/hooks/hooks.json",
        json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "prompt" }] }] } }),
    );
    home.put("market/serves/.mcp.json", json!({ "db": { "command": "db", "env": { "K": "${K}" } } }));
    home.put("market/climbs/.claude-plugin/plugin.json", json!({ "name": "climbs", "version": "../1" }));
    expect(
        &home.apply(ClaudeCode, Codex).plan,
        &[("plugin:asks@team", Drop, "hook Stop#1"), ("plugin:climbs@team", Drop, "version")],
    );
    let servers = home.settings(".codex/plugins/cache/team/serves/local/.mcp.json");
    assert_eq!(servers, json!({ "mcpServers": { "db": { "command": "db", "env_vars": ["K"] } } }));
}

#[cfg(unix)]
#[test]
fn a_link_cannot_lead_out_of_the_marketplace() {
    let home = with_plugins(&["linked"]);
    home.put("outside/SKILL.md", "Escaped.").link("market/linked", "outside");
    expect(&home.plan(ClaudeCode, Codex), &[("plugin:linked@team", Drop, "outside")]);
}

#[test]
fn a_picked_plugin_brings_its_marketplace() {
    let home = with_plugins(&["one", "two"]);
    home.put("market/one/SKILL.md", "One.").put("market/two/SKILL.md", "Two.");
    let pick = Some(Pick { kinds: Vec::new(), items: vec!["plugin:two@team".into()] });
    home.run(&Request { pick, ..Request::new(ClaudeCode, Codex) });
    let config = home.settings(".codex/config.toml");
    assert_eq!(config["plugins"], json!({ "two@team": { "enabled": true } }));
    assert_eq!(config["marketplaces"]["team"]["source_type"], "local");
}

#[test]
fn a_git_marketplace_is_pending_until_the_target_has_it() {
    let home = Home::new();
    let far = json!({ "far": { "source": { "source": "git", "url": "https://me:token@127.0.0.1/far.git", "ref": "v1" } } });
    home.put(
        ".claude/settings.json",
        json!({ "extraKnownMarketplaces": far, "enabledPlugins": { "p@far": true } }),
    );
    let before = home.tree();
    let receipt = home.apply(ClaudeCode, Codex);
    assert_eq!(home.tree(), before);
    let commands =
        ["codex plugin marketplace add https://127.0.0.1/far.git --ref v1", "codex plugin add p@far"];
    assert_eq!(receipt.pending[1].commands, commands);
    expect(
        &home.plan(ClaudeCode, Codex),
        &[("marketplace:far", Skip, "pending"), ("plugin:p@far", Skip, &receipt.id)],
    );

    home.put(
        ".codex/config.toml",
        "[marketplaces.far]\nsource_type = 'git'\nsource = 'x'\n[plugins.'p@far']\n",
    );
    assert!(home.migrator().status(&receipt.id).unwrap().pending.is_empty());
}
