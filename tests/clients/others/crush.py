"""Crush, whose database lies in the project. Only its terminal interface can resume at this version."""

from checks import Checks
from clients import URL, Client
from dialects import Call
from home import Home
from packages import Package
from repair import ANSWER, FAILING, FINDING, KEY, PROMPT, QUESTION, REPLY, TASK, check
from terminal import Terminal

PACKAGE = Package({"crush": "conda/bin/crush"}, conda=("crush=0.46.1",))
MODEL = {"id": "coder", "name": "Coder", "context_window": 1_000_000, "default_max_tokens": 1000}
SESSIONS = "\x13"
"""Ctrl+S."""
CRUSH = Client(
    source="crush",
    program="crush",
    flags="run --quiet",
    shell_tool="bash",
    shell_options={"description": "Run it"},
    history="my shop/.crush",
    files={
        ".config/crush/crush.json": {
            "providers": {"local": {"type": "openai-compat", "base_url": URL, "api_key": KEY, "models": [MODEL]}},
            "options": {"disable_provider_auto_update": True, "disable_metrics": True},
        }
    },
)


def scenario(home: Home, checks: Checks) -> None:
    home.set_up(CRUSH)
    home.model.asides["Generate a concise title"] = "Cart repair"
    cart = str(home.project / "cart.py")
    write = Call("write", {"file_path": cart, "content": "total = 0\n"})
    edit = Call("edit", {"file_path": cart, "old_string": "0", "new_string": "1"})
    home.start(CRUSH, PROMPT, write, edit, CRUSH.shell(FAILING), Call("agent", {"prompt": TASK}), FINDING, REPLY)
    home.annals("import")
    (conversation,) = home.annals("list")["conversations"]
    home.model.script.append(ANSWER)
    with Terminal(home, CRUSH, "crush") as terminal:
        terminal.expect("Would you like to initialize now?")
        terminal.press("n", SESSIONS)
        terminal.expect("Cart repair")
        terminal.press("\r", QUESTION, "\r")
        terminal.expect(ANSWER)
        terminal.watch(1)
    checks.holds("it resumes", home.model.requests[-1], PROMPT, REPLY, QUESTION)
    home.annals("import")
    shown = check(home, checks, conversation["id"], QUESTION, ANSWER)
    checks.equal("its tokens are unknown", shown["tokens_recorded"], False)
