"""Goose, with a subagent, a resume and a fork."""

import archive
from checks import Checks
from clients import URL, Client
from dialects import Call
from home import Home
from packages import Package
from repair import ANSWER, FAILING, FINDING, KEY, PROMPT, QUESTION, REPLY, TASK, check

BINARY = "@aaif/goose-binary-linux-x64"
PACKAGE = Package({"goose": f"node_modules/{BINARY}/bin/goose"}, npm=(f"{BINARY}@1.52.0",))
GOOSE = Client(
    source="goose",
    program="goose",
    flags="run --text",
    shell_tool="shell",
    history=".local/share/goose",
    variables={
        "GOOSE_PROVIDER": "openai",
        "GOOSE_MODEL": "coder",
        "OPENAI_HOST": URL,
        "OPENAI_API_KEY": KEY,
        "GOOSE_DISABLE_KEYRING": "1",
        "GOOSE_DISABLE_SESSION_NAMING": "true",
        "GOOSE_TELEMETRY_ENABLED": "false",
    },
)


def scenario(home: Home, checks: Checks) -> None:
    cart = str(home.project / "cart.py")
    write = Call("write", {"path": cart, "content": "total = 0\n"})
    edit = Call("edit", {"path": cart, "before": "0", "after": "1"})
    home.start(
        GOOSE, PROMPT, write, edit, GOOSE.shell(FAILING), Call("delegate", {"instructions": TASK}), FINDING, REPLY
    )
    home.annals("import")
    (conversation,) = home.annals("list")["conversations"]
    home.model.script.extend([ANSWER, "A fork's answer"])
    command = home.run(f"annals resume {conversation['id']}").strip()
    home.run(f"{command.replace('goose session', 'goose run')} --text '{QUESTION}'", GOOSE)
    home.run(f"echo 'In a fork' | ({command} --fork)", GOOSE)
    archive.import_all(home, checks)
    check(home, checks, conversation["id"], QUESTION, ANSWER)
