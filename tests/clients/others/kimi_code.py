"""Kimi Code, and the Python CLI before it."""

import archive
import errand
import forking
from checks import Checks
from clients import URL, Client
from dialects import Call
from fresh import SECOND
from home import Home
from packages import Package

PACKAGE = Package(
    {"kimi": "node_modules/@moonshot-ai/kimi-code/dist/main.mjs", "kimi-cli": "conda/bin/kimi-cli"},
    npm=("@moonshot-ai/kimi-code@2.11.1",),
    # 1.52 only says that it is retired.
    pypi=("kimi-cli==1.49.0",),
)

KIMI = Client(
    source="kimi-code",
    program="kimi",
    flags="--prompt",
    shell_tool="Bash",
    history=".kimi-code/sessions",
    variables={
        "KIMI_MODEL_NAME": "coder",
        "KIMI_MODEL_BASE_URL": f"{URL}/v1",
        "KIMI_MODEL_PROVIDER_TYPE": "openai",
        "KIMI_MODEL_API_KEY": "unused",
    },
)
CONFIG = f"""\
default_model = "coder"
providers.scripted = {{ type = "openai_legacy", base_url = "{URL}/v1", api_key = "unused" }}
models.coder = {{ provider = "scripted", model = "coder", max_context_size = 200000000 }}
"""
PYTHON_CLI = Client(
    source="kimi-code",
    program="kimi-cli",
    flags="--print --prompt",
    shell_tool="Shell",
    history=".kimi/sessions",
    files={".kimi/config.toml": CONFIG},
)
CART = {"path": "cart.py", "content": "total = 0\n"}
# A subagent that answers briefly is asked to say more.
TASK = (Call("Agent", {"prompt": errand.TASK[0], "description": "Count"}), " ".join([errand.TASK[1]] * 30))


def scenario(home: Home, checks: Checks) -> None:
    original = forking.resumed(KIMI, home, checks, Call("Write", CART), *TASK)
    checks.equal("its model is named, and not the alias", original["recorded_models"], ["coder"])
    session = home.run("kimi fork --yes 2>&1", KIMI).partition("Forked to ")[2].split()[0]
    forking.fork(KIMI, home, checks, original, f"--session {session}")

    known = [it["id"] for it in errand.chats(home)]
    (home.project / "cart.py").unlink()
    errand.start(PYTHON_CLI, home, Call("WriteFile", CART), *TASK)
    errand.go_on(PYTHON_CLI, home, "--continue", *SECOND)
    archive.import_all(home, checks)
    (shown,) = [it for it in errand.chats(home) if it["id"] not in known]
    errand.check(shown, home, checks)
    errand.check_subagent(shown, home, checks)
