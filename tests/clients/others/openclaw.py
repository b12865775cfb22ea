"""OpenClaw's embedded agent, and then its gateway, which forks and subagents need."""

import json
import shlex
import sqlite3
from dataclasses import replace

import archive
import errand
import forking
from checks import Checks
from clients import URL, Client
from dialects import Call
from fresh import SECOND
from home import Home
from packages import Package
from serving import server, wait_until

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
PORT = 18789
GATEWAY = {"mode": "local", "port": PORT, "auth": {"mode": "token", "token": "unused"}}
FORK = "agent:main:fork"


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

    # A heartbeat would take the script's answers, and the search for tools would hide the one for subagents.
    agents = {"defaults": defaults | {"heartbeat": {"every": "0m"}}}
    home.add(".openclaw/openclaw.json", {"gateway": GATEWAY, "agents": agents, "tools": {"toolSearch": False}})
    with server(home, OPENCLAW, "openclaw gateway run", PORT):
        wait_until(lambda: "[gateway] ready" in (home.path.parent / "server.log").read_text())
        fork = json.dumps({"key": FORK, "parentSessionKey": "agent:main:main", "fork": True, "label": "Fork"})
        home.run(f"openclaw gateway call sessions.create --timeout 60000 --params {shlex.quote(fork)}")
        forking.fork(in_session(FORK), home, checks, shown, "")

        # The subagent and its parent ask in either order, so both get the same answer.
        spawn = Call("sessions_spawn", {"task": errand.TASK[0], "expectsCompletionMessage": False})
        home.model.script.extend([spawn, errand.TASK[1], errand.TASK[1]])
        home.run(f"openclaw {in_session('agent:main:asking').flags} Ask.")
        wait_until(lambda: not home.model.script and has_answered(home))
    archive.import_all(home, checks)
    (parent,) = [it for it in errand.chats(home) if "Ask." in errand.said(it)]
    errand.check_subagent(parent, home, checks)
    (subagent,) = errand.chats(home, "subagent")
    checks.equal("its subagent's prompt is only the task", errand.said(subagent), errand.TASK)
    checks.equal("so is its title", subagent["title"], errand.TASK[0])


def has_answered(home: Home) -> bool:
    home.annals("import")
    return any(errand.TASK[1] in errand.said(it) for it in errand.chats(home, "subagent"))


def in_session(key: str) -> Client:
    return replace(OPENCLAW, flags=f"agent --session-key {key} --message")
