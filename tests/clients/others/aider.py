"""Aider, whose history lies in the project and has the command line with its keys. It has no fork or subagent."""

from dataclasses import replace

import archive
from checks import Checks
from clients import URL, Client
from home import Home
from packages import Package
from repair import ANSWER, KEY, PROMPT, QUESTION, check_no_key

PACKAGE = Package({"aider": "conda/bin/aider"}, pypi=("aider-chat==0.86.2",))
AIDER = Client(
    source="aider",
    program="aider",
    flags=f"--model openai/coder --edit-format diff --api-key openai={KEY} --set-env TOKEN={KEY} --verbose --yes-always"
    " --no-check-update --no-analytics --no-show-model-warnings --no-stream --map-tokens 0"
    " cart.py --message",
    shell_tool="",
    history="my shop",
    variables={"OPENAI_API_BASE": URL, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
    files={
        "my shop/cart.py": "total = 0\n",
        ".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n",
        ".config/annals/config.toml": "[imports]\nprojects = ['~/my *']\n",
    },
)
# Without the room, it would ask for a summary of the history.
RESUMING = replace(AIDER, flags=f"--restore-chat-history --max-chat-history-tokens 100000 {AIDER.flags}")


def edit(old: str) -> str:
    return f"#### The plan\n> Raise it\n\ncart.py\n```\n<<<<<<< SEARCH\n{old}\n=======\ntotal = 1\n>>>>>>> REPLACE\n```"


def scenario(home: Home, checks: Checks) -> None:
    home.set_up(AIDER)
    home.run("git add cart.py && git commit --quiet --message Start")
    replies = [edit("nothing like it"), edit("total = 0")]
    home.start(AIDER, PROMPT, *replies, "fix: raise the total")
    (request,) = home.start(RESUMING, QUESTION, ANSWER)
    checks.holds("it resumes", request, PROMPT, QUESTION)
    home.annals("import")
    second, first = (home.annals("show", it["id"]) for it in home.annals("list")["conversations"])
    checks.equal("replies may imitate the marks", archive.texts(first), [PROMPT, *replies])
    checks.equal("each start is a session, a resume too", archive.texts(second), [QUESTION, ANSWER])
    checks.equal("one edit failed", (first["tool_calls"], first["failed_tool_calls"]), (3, 1))
    checks.equal("the other counts", (first["files"], first["lines_added"]), ([str(home.project / "cart.py")], 1))
    checks.equal("its commit is known", first["commits"], [home.run("git rev-parse --short=7 HEAD").strip()])
    checks.equal("rounded tokens are unknown", first["tokens_recorded"], False)
    check_no_key(home, checks)
