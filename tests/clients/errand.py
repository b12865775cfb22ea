"""A session with an edit, a failed command and a second prompt, for any client, and what the archive must say of it."""

import shlex

import archive
from checks import Checks
from clients import Client
from dialects import Call, Json
from fresh import FIRST, SECOND
from home import Home

FAILING = "echo no such cart >&2; exit 3"
TASK = ["Count the carts.", "There are two."]
"""A subagent's prompt and reply."""


def start(client: Client, home: Home, write: Call, *more: str | Call) -> None:
    """Plays the first turn, in which `write` makes cart.py with one line."""
    home.set_up(client)
    home.start(client, FIRST[0], write, client.shell(FAILING), *more, FIRST[1])
    home.annals("import")


def go_on(client: Client, home: Home, flags: str, prompt: str, reply: str) -> None:
    """Plays a turn in the session that the flags pick."""
    home.turn(client, f"cd {shlex.quote(str(home.project))} && {client.program} {flags}", prompt, (reply,))


def chats(home: Home, kind: str = "chat") -> list[Json]:
    return [home.annals("show", it["id"]) for it in home.annals("list", "--kind", kind)["conversations"]]


def said(shown: Json, *, copied: bool = False) -> list[str]:
    """Some clients end a prompt with a newline."""
    return [text.strip() for text in archive.texts(shown, copied=copied)]


def check(shown: Json, home: Home, checks: Checks) -> None:
    checks.equal("its prompts and replies are archived", said(shown), FIRST + SECOND)
    checks.equal("its project is known", shown["project"], str(home.project))
    checks.equal("its edit is known", (shown["files"], shown["lines_added"]), ([str(home.project / "cart.py")], 1))
    failed = [result["exit_code"] for result in archive.blocks(shown, "tool_result") if result["failed"]]
    checks.equal("its failed command has its exit code", failed, [3])


def check_subagent(parent: Json, home: Home, checks: Checks) -> None:
    (subagent,) = [it for it in chats(home, "subagent") if it["parent"] == parent["id"]]
    checks.holds("its subagent is archived", "\n".join(archive.texts(subagent)), *TASK)
