"""OpenClaw's embedded agent. Forks and subagents need its gateway, so it has none here."""

import sqlite3

import archive
import errand
from checks import Checks
from clients import URL, Client
from dialects import Call
from fresh import SECOND
from home import Home
from packages import Package

PACKAGE = Package({"openclaw": "node_modules/openclaw/openclaw.mjs"}, npm=("openclaw@2026.9.6",))

MODEL = {"id": "coder", "name": "coder", "contextWindow": 2_000_000, "compat": {"supportsUsageInStreaming": True}}
PROVIDER = {"baseUrl": f"{URL}/v1", "apiKey": "unused", "api": "openai-completions", "models": [MODEL]}
OPENCLAW = Client(
    source="openclaw",
    program="openclaw",
    flags="agent --local --agent main --message",
    shell_tool="exec",
    history=".openclaw/agents",
    files={".openclaw/openclaw.json": {"models": {"providers": {"scripted": PROVIDER}}}},
)


def scenario(home: Home, checks: Checks) -> None:
    defaults = {"model": {"primary": "scripted/coder"}, "workspace": str(home.project), "skipBootstrap": True}
    home.add(".openclaw/openclaw.json", {"agents": {"defaults": defaults}})
    write = Call("write", {"path": "cart.py", "content": "total = 0\n"})
    errand.start(OPENCLAW, home, write, OPENCLAW.shell("seq 5000"))
    errand.go_on(OPENCLAW, home, "", *SECOND)
    archive.import_all(home, checks)
    (shown,) = errand.chats(home)
    errand.check(shown, home, checks)

    database = sqlite3.connect(home.path / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    compressed = database.execute("SELECT count(event_zstd) > 0 FROM transcript_events").fetchone()
    checks.equal("it compressed the long output", compressed, (1,))
    checks.holds("that output is archived", archive.blocks(shown, "tool_result")[-1]["text"], "4999")
