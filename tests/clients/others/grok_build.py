"""Grok Build, with a custom model."""

import errand
import forking
from checks import Checks
from clients import URL, Client
from dialects import Call
from home import Home
from packages import Package

PACKAGE = Package({"grok": "node_modules/@xai-official/grok/bin/grok"}, npm=("@xai-official/grok@1.0.41",))

CONFIG = f"""\
[model.coder]
model = "coder"
base_url = "{URL}/v1"
api_key = "unused"
api_backend = "chat_completions"
context_window = 2000000
"""
GROK = Client(
    source="grok-build",
    program="grok",
    flags="--no-auto-update --yolo --model coder --single",
    shell_tool="run_terminal_command",
    shell_options={"description": "Run it"},
    history=".grok/sessions",
    variables={"XAI_API_KEY": "unused", "GROK_TURN_SUMMARY": "0", "GROK_TITLE_REFRESH": "0"},
    files={".grok/config.toml": '[models]\ndefault = "coder"\n' + CONFIG},
)


def scenario(home: Home, checks: Checks) -> None:
    home.model.asides["generating the session title"] = "The cart"
    write = Call("write", {"file_path": "cart.py", "content": "total = 0\n"})
    task = Call("spawn_subagent", {"prompt": errand.TASK[0], "description": "Count", "background": False})
    original = forking.resumed(GROK, home, checks, write, task, errand.TASK[1])
    forking.fork(GROK, home, checks, original, "--continue --fork-session")
