"""Tests annals against the real clients, which talk only to a scripted model on loopback.

usage: run.py ANNALS TOOLS [WORD..]

Installs the clients in the folder TOOLS, then runs every scenario, or those whose name has one of the words.
Needs Linux on x86-64, npm, git, and unshare from util-linux.
"""

import sys
from functools import partial
from itertools import permutations

import fresh
import mcp
import migration
import qwen_export
import statusline
from clients import CLIENTS, TARGETS
from install import install
from playing import Scenario, main

SCENARIOS: dict[str, Scenario] = {
    **{f"fresh {client.source}": partial(fresh.scenario, client) for client in CLIENTS},
    **{f"migrate {a.source} to {b.source}": partial(migration.scenario, a, b) for a, b in permutations(TARGETS, 2)},
    **{f"mcp {client.source}": partial(mcp.scenario, client) for client in TARGETS},
    "export qwen-code": qwen_export.scenario,
    "statusline claude-code": statusline.scenario,
}

if __name__ == "__main__":
    sys.exit(main(__doc__, SCENARIOS, lambda tools, _: install(tools / "clients")))
