"""Kilo's CLI, with a subagent and a fork."""

from functools import partial

import errand
import opencode_forks
from dialects import Call
from packages import Package

PACKAGE = Package({"kilo": "node_modules/@kilocode/cli-linux-x64/bin/kilo"}, npm=("@kilocode/cli-linux-x64@7.7.9",))
SPAWN = Call("task", {"description": "Count", "prompt": errand.TASK[0], "subagent_type": "general"})

scenario = partial(opencode_forks.scenario, opencode_forks.fork_of_opencode("kilo", "kilo", "kilo"), "filePath", SPAWN)
