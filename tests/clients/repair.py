"""A session that writes a file, edits it, fails a command and asks a subagent, and what annals must make of it."""

import tempfile
from pathlib import Path

import archive
from checks import Checks
from dialects import Json
from home import Home

PROMPT, REPLY = "Fix the cart", "The cart is fixed"
TASK, FINDING = "Find the tax", "The tax is in tax.py"
QUESTION, ANSWER = "Who wrote it?", "The billing team did"
FAILING = "echo broken; (exit 3)"
KEY = "zqsecret-of-the-scenario"


def check(home: Home, checks: Checks, conversation: str, *later: str) -> Json:
    """Checks the conversation, which went on with the `later` texts, and gives it."""
    shown = home.annals("show", conversation)
    checks.equal("its prompts and replies are archived", archive.texts(shown), [PROMPT, REPLY, *later])
    checks.equal("its project is known", shown["project"], str(home.project))
    checks.equal("its edits count", (shown["files"], shown["lines_removed"]), ([str(home.project / "cart.py")], 1))
    results = archive.blocks(shown, "tool_result")
    calls = [it["id"] for it in archive.blocks(shown, "tool_call")]
    checks.equal("each call has its result", [it["id"] for it in results], calls)
    checks.equal("the command failed", [it["exit_code"] for it in results if it["failed"]], [3])
    everything = home.annals("list", "--kind", "all")["conversations"]
    subagents = [home.annals("show", it["id"]) for it in everything if it["parent"] == shown["id"]]
    checks.equal("its subagent is archived", [archive.texts(it)[-1] for it in subagents], [FINDING])
    check_no_key(home, checks)
    return shown


def check_no_key(home: Home, checks: Checks) -> None:
    restored = Path(tempfile.mkdtemp(dir=home.path.parent))
    home.annals("restore", "--all", "--to", str(restored))
    leaks = [path for path in restored.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    checks.equal("no key is archived", leaks, [])
