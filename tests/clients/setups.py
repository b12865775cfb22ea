"""The same setup, with one item of each kind, as a user of each client would have it."""

import json
import sys
from pathlib import Path

from clients import CLAUDE, CODEX, QWEN, Client
from dialects import Json
from home import Home

Files = dict[str, str | Json]

SKILL = "release-notes"
PLUGIN_SKILL = "price-audit"
SUBAGENT = "rounding-reviewer"
BODY = "Check every sum twice."
COMMAND = "Draft a note for the warehouse."
INSTRUCTIONS = "Keep all amounts in cents."
PROJECT_INSTRUCTIONS = "This shop ships to Norway."
MCP_TOOL = "Looks up the handbook in space retail"
VARIABLE, VALUE = "SHOP_REGION", "north-by-west"
HOOK_TRACE = "hook-fired"

SERVER: Json = {
    "command": sys.executable,
    "args": [str(Path(__file__).resolve().with_name("wiki_server.py")), "handbook"],
    "env": {"WIKI_SPACE": "retail"},
}


def lay_out(client: Client, home: Home) -> None:
    files = {CLAUDE.source: claude, CODEX.source: codex, QWEN.source: qwen}[client.source](home)
    for name, content in files.items():
        home.add(name, content)


def claude(home: Home) -> Files:
    return {
        f".claude/skills/{SKILL}/SKILL.md": markdown(SKILL),
        ".claude/agents/reviewer.md": markdown(SUBAGENT),
        ".claude/commands/ship.md": COMMAND,
        ".claude/CLAUDE.md": INSTRUCTIONS,
        f"{home.project}/CLAUDE.md": PROJECT_INSTRUCTIONS,
        ".claude.json": {"mcpServers": {"wiki": SERVER}},
        ".claude/settings.json": {
            "env": {VARIABLE: VALUE},
            "hooks": hooks(home, "Bash"),
            "enabledPlugins": {"prices@team": True},
            "extraKnownMarketplaces": {"team": {"source": {"source": "directory", "path": f"{home.path}/market"}}},
        },
        **marketplace(),
    }


def codex(home: Home) -> Files:
    return {
        f".codex/skills/{SKILL}/SKILL.md": markdown(SKILL),
        ".codex/agents/reviewer.toml": f'name = "{SUBAGENT}"\ndescription = "Helps"\ndeveloper_instructions = "{BODY}"',
        ".codex/prompts/ship.md": COMMAND,
        ".codex/AGENTS.md": INSTRUCTIONS,
        f"{home.project}/AGENTS.md": PROJECT_INSTRUCTIONS,
        ".codex/hooks.json": {"hooks": hooks(home, "Bash")},
        ".codex/config.toml": f"""
[mcp_servers.wiki]
command = {json.dumps(SERVER["command"])}
args = {json.dumps(SERVER["args"])}
env = {{ WIKI_SPACE = "retail" }}

[shell_environment_policy.set]
{VARIABLE} = "{VALUE}"

[marketplaces.team]
source_type = "local"
source = "{home.path}/market"

[plugins."prices@team"]
enabled = true
""",
        **marketplace(),
    }


def qwen(home: Home) -> Files:
    return {
        f".qwen/skills/{SKILL}/SKILL.md": markdown(SKILL),
        ".qwen/agents/reviewer.md": markdown(SUBAGENT),
        ".qwen/commands/ship.md": COMMAND,
        ".qwen/QWEN.md": INSTRUCTIONS,
        f"{home.project}/QWEN.md": PROJECT_INSTRUCTIONS,
        ".qwen/settings.json": {
            "mcpServers": {"wiki": SERVER},
            "env": {VARIABLE: VALUE},
            "hooks": hooks(home, "run_shell_command"),
        },
        ".qwen/extensions/marketplaces.json": json.dumps(
            [{"name": "team", "source": f"{home.path}/market", "type": "local"}]
        ),
        **marketplace(),
        ".qwen/extensions/prices/qwen-extension.json": {"name": "prices", "version": "1.0.0"},
        f".qwen/extensions/prices/skills/{PLUGIN_SKILL}/SKILL.md": markdown(PLUGIN_SKILL),
    }


def markdown(name: str) -> str:
    return f"---\nname: {name}\ndescription: Helps\n---\n{BODY}\n"


def hooks(home: Home, shell_tool: str) -> Json:
    handler = {"type": "command", "command": f"touch {home.path / HOOK_TRACE}"}
    return {"PreToolUse": [{"matcher": shell_tool, "hooks": [handler]}]}


def marketplace() -> Files:
    plugins = [{"name": "prices", "source": "./prices"}]
    return {
        "market/.claude-plugin/marketplace.json": {"name": "team", "owner": {"name": "Shop"}, "plugins": plugins},
        "market/prices/.claude-plugin/plugin.json": {"name": "prices", "version": "1.0.0"},
        f"market/prices/skills/{PLUGIN_SKILL}/SKILL.md": markdown(PLUGIN_SKILL),
    }
