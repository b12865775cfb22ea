"""Hermes Agent, whose subagents run beside their parent."""

import archive
import errand
from checks import Checks
from clients import URL, Client
from dialects import Call
from fresh import FIRST, SECOND
from home import Home
from packages import Package

PACKAGE = Package({"hermes": "conda/bin/hermes"}, pypi=("hermes-agent==0.19.0",))

CONFIG = f"""\
model: {{default: coder, provider: custom, base_url: "{URL}/v1", api_key: unused, context_length: 2000000}}
agent: {{verify_on_stop: false}}
auxiliary: {{title_generation: {{enabled: false}}}}
"""
HERMES = Client(
    source="hermes",
    program="hermes",
    subcommand="chat",
    flags="--quiet --yolo --query",
    shell_tool="terminal",
    history=".hermes",
    files={".hermes/config.yaml": CONFIG},
)


def scenario(home: Home, checks: Checks) -> None:
    errand.start(HERMES, home, Call("write_file", {"path": "cart.py", "content": "total = 0\n"}))
    (shown,) = errand.chats(home)
    (request,) = home.resume(HERMES, shown["id"], *SECOND)
    checks.holds("the command of `resume` opens the session", request, *FIRST, SECOND[0])
    archive.import_all(home, checks)
    (shown,) = errand.chats(home)
    errand.check(shown, home, checks)

    # The subagent asks at no fixed point, and its parent waits for it.
    home.model.asides["You are a focused subagent"] = errand.TASK[1]
    home.start(HERMES, "Ask.", Call("delegate_task", {"goal": errand.TASK[0]}), HERMES.shell("sleep 10"), "Asked.")
    archive.import_all(home, checks)
    (parent,) = [it for it in errand.chats(home) if it["id"] != shown["id"]]
    errand.check_subagent(parent, home, checks)
