"""The errand with a subagent, resumed through annals and then forked."""

import archive
import errand
from checks import Checks
from clients import Client
from dialects import Call, Json
from fresh import FIRST, SECOND, THIRD
from home import Home


def resumed(client: Client, home: Home, checks: Checks, write: Call, *task: str | Call) -> Json:
    """Plays two turns, with a `task` for a subagent and that one's answers, and gives the conversation."""
    errand.start(client, home, write, *task)
    (shown,) = errand.chats(home)
    (request,) = home.resume(client, shown["id"], *SECOND)
    checks.holds("the command of `resume` opens the session", request, *FIRST, SECOND[0])
    archive.import_all(home, checks)
    shown = home.annals("show", shown["id"])
    errand.check(shown, home, checks)
    errand.check_subagent(shown, home, checks)
    return shown


def fork(client: Client, home: Home, checks: Checks, original: Json, flags: str) -> None:
    """Plays a turn in the fork that the flags make or pick."""
    errand.go_on(client, home, flags, *THIRD)
    archive.import_all(home, checks)
    check(home, checks, original)
    checks.equal("the original keeps its tokens", home.annals("show", original["id"])["usage"], original["usage"])


def check(home: Home, checks: Checks, original: Json) -> None:
    (shown,) = [it for it in errand.chats(home) if it["forked_from"] == original["id"]]
    found = (archive.texts(shown, copied=True), archive.texts(shown))
    checks.equal("its fork tells what it took over from what is its own", found, (FIRST + SECOND, THIRD))
