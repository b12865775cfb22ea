"""The OpenHands CLI, with a subagent and a resume."""

import shutil

import archive
from checks import Checks
from clients import URL, Client
from dialects import Call
from home import Home
from packages import Package
from repair import ANSWER, FAILING, FINDING, KEY, PROMPT, QUESTION, REPLY, TASK, check

PACKAGE = Package({"openhands": "conda/bin/openhands"}, pypi=("openhands==1.16.0",))
OPENHANDS = Client(
    source="openhands",
    program="openhands",
    flags="--headless --override-with-envs --task",
    shell_tool="terminal",
    shell_options={"security_risk": "LOW"},
    history=".openhands/conversations",
    variables={
        "LLM_MODEL": "openai/coder",
        "LLM_BASE_URL": URL,
        "LLM_API_KEY": KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    },
)


def scenario(home: Home, checks: Checks) -> None:
    cart = {"path": str(home.project / "cart.py"), "security_risk": "LOW"}
    write = Call("file_editor", {"command": "create", "file_text": "total = 0\n", **cart})
    edit = Call("file_editor", {"command": "str_replace", "old_str": "0", "new_str": "1", **cart})
    task = Call("task", {"prompt": TASK, "subagent_type": "general-purpose", "security_risk": "LOW"})
    home.start(OPENHANDS, PROMPT, write, edit, OPENHANDS.shell(FAILING), task, FINDING, REPLY)
    home.annals("import")
    (conversation,) = home.annals("list")["conversations"]
    shutil.rmtree(home.path / OPENHANDS.history)
    (request,) = home.resume(OPENHANDS, conversation["id"], QUESTION, ANSWER)
    checks.holds("once deleted, it resumes", request, PROMPT, REPLY, QUESTION)
    archive.import_all(home, checks)
    check(home, checks, conversation["id"], QUESTION, ANSWER)
