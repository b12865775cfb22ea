"""The manual's one line adds `annals mcp` to a client, which then searches another client's history."""

import re
from pathlib import Path

from checks import Checks
from clients import CLAUDE, CODEX, QWEN, Client
from dialects import Call
from fresh import FIRST, first_turn
from home import Home

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "mcp.md"

TOOL, QUERY = "mcp__annals__search", {"query": "rounded"}
SEARCH = {
    CLAUDE.source: [Call(TOOL, QUERY)],
    CODEX.source: [Call("search", QUERY, namespace="mcp__annals")],
    QWEN.source: [
        Call("tool_search", {"query": f"select:{TOOL}"}),
        Call("tool_call", {"name": TOOL, "arguments": QUERY}),
    ],
}


def scenario(client: Client, home: Home, checks: Checks) -> None:
    conversation = first_turn(CLAUDE if client is CODEX else CODEX, home)
    home.set_up(client)
    (line,) = re.findall(rf"`({client.program} mcp add [^`]+)`", MANUAL.read_text())
    home.run(line, client)

    opening, *_, after_call = home.start(client, "What did we find out earlier?", *SEARCH[client.source], "Now I know.")
    checks.holds("the server's tools are offered", opening, "mcp__annals")
    checks.holds("the hit's text is sent to the model", after_call, FIRST[1])
    checks.holds("the hit's conversation is named", after_call, conversation[:8])
