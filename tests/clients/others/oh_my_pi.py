"""oh-my-pi, in a folder that Pi would read too."""

import errand
import forking
from checks import Checks
from clients import URL, Client
from dialects import Call
from home import Home
from packages import Package

PACKAGE = Package(
    {"omp": "node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js", "bun": "node_modules/@oven/bun-linux-x64/bin/bun"},
    npm=("@oh-my-pi/pi-coding-agent@18.2.3", "@oven/bun-linux-x64@1.5.0"),
)

MODELS = f"""\
providers:
  scripted:
    baseUrl: {URL}/v1
    apiKey: unused
    api: openai-completions
    models: [{{id: coder, contextWindow: 2000000}}]
"""
OMP = Client(
    source="oh-my-pi",
    program="omp",
    flags="--model scripted/coder --print",
    shell_tool="bash",
    history="agent/sessions",
    files={"agent/models.yml": MODELS, "agent/config.yml": "async: {enabled: false}\n"},
)


def scenario(home: Home, checks: Checks) -> None:
    home.variables["PI_CODING_AGENT_DIR"] = str(home.path / "agent")
    write = Call("write", {"path": "cart.py", "content": "total = 0\n"})
    task = Call(
        "task", {"context": "A shop", "tasks": [{"name": "Count", "agent": "task", "task": " ".join(errand.TASK)}]}
    )
    original = forking.resumed(OMP, home, checks, write, task, Call("yield", {"data": "Two"}))
    forking.fork(OMP, home, checks, original, f"--fork {original['native_id']}")
    checks.equal("no session is taken for Pi's", {it["source"] for it in errand.chats(home)}, {"oh-my-pi"})
