"""The scenario of the clients that are forks of OpenCode."""

from dataclasses import replace

import archive
import errand
from checks import Checks
from clients import OPENCODE, Client
from dialects import Call
from fresh import FIRST, SECOND, THIRD
from home import Home


def fork_of_opencode(source: str, program: str, name: str) -> Client:
    """It has `name` wherever OpenCode has its own in a folder, a file or a variable."""
    variables = {key.replace("OPENCODE", name.upper()): value for key, value in OPENCODE.variables.items()}
    files = {path.replace("opencode", name): content for path, content in OPENCODE.files.items()}
    return replace(OPENCODE, source=source, program=program, variables=variables, files=files)


def scenario(client: Client, path_field: str, spawn: Call, home: Home, checks: Checks) -> None:
    write = Call("write", {path_field: str(home.project / "cart.py"), "content": "total = 0\n"})
    errand.start(client, home, write, spawn, errand.TASK[1])
    errand.go_on(client, home, "--continue", *SECOND)
    errand.go_on(client, home, "--continue --fork", *THIRD)

    archive.import_all(home, checks)
    fork, original = errand.chats(home)
    errand.check(original, home, checks)
    errand.check_subagent(original, home, checks)
    checks.equal("its fork has the copies", errand.said(fork, copied=True), FIRST + SECOND)
