"""Continue's CLI, with a fork."""

import archive
import errand
from checks import Checks
from clients import URL, Client
from dialects import Call
from fresh import FIRST, SECOND, THIRD
from home import Home
from packages import Package

PACKAGE = Package({"cn": "node_modules/@continuedev/cli/dist/cn.js"}, npm=("@continuedev/cli@1.5.47",))
CONTINUE = Client(
    source="continue",
    program="cn",
    flags="--config ~/.continue/config.yaml --auto -p",
    shell_tool="Bash",
    history=".continue/sessions",
    variables={"CONTINUE_METRICS_ENABLED": "0", "CONTINUE_CLI_ENABLE_TELEMETRY": "0"},
    files={
        ".continue/config.yaml": f"""\
name: scripted
version: 1.0.0
schema: v1
models:
  - {{name: coder, provider: openai, model: coder, apiKey: unused, apiBase: "{URL}/v1"}}
"""
    },
)


def scenario(home: Home, checks: Checks) -> None:
    errand.start(CONTINUE, home, Call("Write", {"filepath": str(home.project / "cart.py"), "content": "total = 0\n"}))
    errand.go_on(CONTINUE, home, "--resume", *SECOND)
    (session,) = (home.path / CONTINUE.history).glob("*-*.json")
    errand.go_on(CONTINUE, home, f"--fork {session.stem}", *THIRD)

    archive.import_all(home, checks)
    original, fork = sorted(errand.chats(home), key=lambda it: it["native_id"] != session.stem)
    errand.check(original, home, checks)
    checks.equal("its fork is archived", archive.texts(fork), FIRST + SECOND + THIRD)
