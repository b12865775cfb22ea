"""Mistral Vibe in both its formats, each with a subagent and a resume."""

import shutil
from dataclasses import replace

import archive
from checks import Checks
from clients import URL, Client
from dialects import Call
from home import Home
from packages import Package
from repair import ANSWER, FAILING, FINDING, KEY, PROMPT, QUESTION, REPLY, TASK, check

# 3.x pins a release of certifi that PyPI does not offer.
PACKAGE = Package({"vibe": "conda/bin/vibe"}, pypi=("mistral-vibe==2.26.1",))
CONFIG = f"""
active_model = "coder"
enable_telemetry = false
enable_update_checks = false

[[providers]]
name = "local"
api_base = "{URL}"
api_key_env_var = "LOCAL_KEY"
extra_headers = {{ X-Key = "{KEY}" }}

[[models]]
name = "coder"
provider = "local"
alias = "coder"
auto_compact_threshold = 100_000_000
"""
VIBE = Client(
    source="mistral-vibe",
    program="vibe",
    flags="--auto-approve --trust -p",
    shell_tool="bash",
    history=".vibe/logs/session",
    variables={"LOCAL_KEY": KEY},
    files={".vibe/config.toml": CONFIG},
)
LEGACY = replace(VIBE, flags=f"--legacy-harness {VIBE.flags}")
CODE = f"""async function main() {{
  await tools.subagent.spawn({{agentName: "scout", message: "{TASK}"}});
  return await tools.subagent.wait({{agentName: "scout", timeoutMs: 60000}});
}}"""
SPAWN = Call("run_typescript", {"code": CODE})


def scenario(home: Home, checks: Checks) -> None:
    home.set_up(VIBE)
    cart = home.project / "cart.py"
    edit = Call("edit", {"file_path": str(cart), "old_string": "0", "new_string": "1"})
    task = Call("task", {"task": TASK, "agent": "explore"})
    for client, path, delegation, sessions in [
        (LEGACY, "file_path", task, "session_*"),
        (VIBE, "path", SPAWN, "unified"),
    ]:
        write = Call("write_file", {path: str(cart), "content": "total = 0\n"})
        home.start(client, PROMPT, write, edit, client.shell(FAILING), delegation, FINDING, REPLY)
        # Vibe leaves the request that starts a subagent out of its total, and has deleted the journal that had it.
        home.model.answers = [
            replace(it, input=0, cached=0, output=0) if it.content is SPAWN else it for it in home.model.answers
        ]
        home.annals("import")
        conversation = home.annals("list")["conversations"][0]
        for folder in (home.path / client.history).glob(sessions):
            shutil.rmtree(folder)
        (request,) = home.resume(client, conversation["id"], QUESTION, ANSWER)
        checks.holds("once deleted, it resumes", request, PROMPT, REPLY, QUESTION)
        archive.import_all(home, checks)
        check(home, checks, conversation["id"], QUESTION, ANSWER)
        cart.unlink()
