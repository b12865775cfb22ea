"""MiMo Code, with a subagent and a fork."""

from functools import partial

import errand
import opencode_forks
from dialects import Call
from packages import Package

PACKAGE = Package(
    {"mimo": "node_modules/@mimo-ai/mimocode-linux-x64/bin/mimo"}, npm=("@mimo-ai/mimocode-linux-x64@0.1.15",)
)
TASK = {"action": "run", "description": "Count", "prompt": errand.TASK[0], "subagent_type": "general"}
SPAWN = Call("actor", {"operation": TASK})

scenario = partial(
    opencode_forks.scenario, opencode_forks.fork_of_opencode("mimo-code", "mimo", "mimocode"), "file_path", SPAWN
)
