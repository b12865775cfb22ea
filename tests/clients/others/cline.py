"""Cline's CLI, with a subagent."""

import json
import subprocess

import archive
import errand
from checks import Checks
from clients import Client
from dialects import Call, Json
from fresh import SECOND
from home import PATIENCE_SECONDS, Home
from packages import Package

PACKAGE = Package({"cline": "node_modules/@cline/cli-linux-x64/bin/cline"}, npm=("@cline/cli-linux-x64@3.0.76",))
CLINE = Client(
    source="cline",
    program="cline",
    flags="--act --auto-approve true",
    shell_tool="run_commands",
    shell_argument="commands",
    history=".cline/data/sessions",
)


def scenario(home: Home, checks: Checks) -> None:
    home.run(f"cline auth -p openai-compatible -k unused -m coder -b {home.model.url}/v1")
    write = Call("editor", {"path": str(home.project / "cart.py"), "new_text": "total = 0\n"})
    spawn = Call("spawn_agent", {"systemPrompt": "Be brief.", "task": errand.TASK[0]})
    try:
        errand.start(CLINE, home, write, spawn, errand.TASK[1])
        (session,) = (home.path / CLINE.history).iterdir()
        go_on(home, session.name, *SECOND)
    finally:
        # It leaves a daemon, outside its process group.
        home.run("cline hub stop")

    archive.import_all(home, checks)
    (shown,) = errand.chats(home)
    errand.check(shown, home, checks)
    errand.check_subagent(shown, home, checks)


def go_on(home: Home, session: str, prompt: str, reply: str) -> None:
    """`--id` needs a terminal, so this resumes as an editor would, over the Agent Client Protocol."""
    home.model.script.append(reply)
    requests: dict[str, Json] = {
        "initialize": {"protocolVersion": 1},
        "session/load": {"sessionId": session, "cwd": str(home.project), "mcpServers": []},
        "session/prompt": {"sessionId": session, "prompt": [{"type": "text", "text": prompt}]},
    }
    variables = {"CLINE_PROVIDER": "openai-compatible", "CLINE_API_KEY": "unused", "CLINE_MODEL": "coder"}
    command, pipe = ["timeout", str(PATIENCE_SECONDS), "cline", "--acp"], subprocess.PIPE
    with subprocess.Popen(command, cwd=home.project, env=home.variables | variables, stdin=pipe, stdout=pipe) as cline:
        assert cline.stdin and cline.stdout
        for method, params in requests.items():
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            cline.stdin.write(json.dumps(request).encode() + b"\n")
            cline.stdin.flush()
            answer = next(it for it in map(json.loads, cline.stdout) if it.get("id") == method)
            if "error" in answer:
                raise RuntimeError(f"{method} failed: {answer}")
