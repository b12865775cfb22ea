"""DeepSeek Harness, which resumes and forks a session only in its web app."""

import json
from urllib.request import Request, urlopen

import archive
import errand
import forking
from checks import Checks
from clients import URL, Client
from dialects import Call, Json
from fresh import FIRST, SECOND, THIRD
from home import Home
from packages import Package
from serving import server, wait_until

VERSION = "0.1.0-rc.8"
# npm takes many minutes to find its peers, and later releases of Cordis do not start it.
PEERS = (
    "anonymous-user-id atomic-write bash-local code-runtime compaction fs invariants output-retention sandbox scope "
    "session-telemetry session-title-llm shell spill subagent-in-process-driver timeout workflow"
)
CORDIS = "@4.0.1 -plugin-group@1.0.1 -plugin-hmr@1.0.16 -plugin-include@1.0.6 -plugin-loader@1.0.2 -plugin-timer@1.1.3"
PACKAGE = Package(
    {"dsh": "node_modules/@deepseek-ai/dsh/lib/bin.js"},
    npm=(
        "--legacy-peer-deps",
        f"@deepseek-ai/dsh@{VERSION}",
        *(f"@deepseek-ai/dsh-{peer}@{VERSION}" for peer in PEERS.split()),
        *(f"@deepseek-ai/cordis{part}" for part in CORDIS.split()),
    ),
)
PORT = 3080
WEB_APP = f'node --expose-internals "$(command -v dsh)" web --no-open --port {PORT}'
DSH = Client(
    source="deepseek-harness",
    program="node",
    flags='--expose-internals "$(command -v dsh)" --profile headless',
    shell_tool="bash",
    shell_options={"description": "Run it"},
    history=".dsh/sessions",
    variables={"DEEPSEEK_BASE_URL": URL, "DEEPSEEK_API_KEY": "unused", "DSH_PERMISSION_MODE": "danger-full-access"},
)


def scenario(home: Home, checks: Checks) -> None:
    home.model.asides["Create a concise title"] = "The cart"
    write = Call("write", {"file_path": "cart.py", "content": "total = 0\n"})
    task = Call("subagent", {"prompt": errand.TASK[0], "description": "Count", "run_in_background": False})
    errand.start(DSH, home, write, task, errand.TASK[1])
    (original,) = errand.chats(home)
    with server(home, DSH, WEB_APP, PORT):
        go_on(home, original["native_id"], *SECOND)
        checks.holds("it resumes", home.model.requests[-1], *FIRST, SECOND[0])
        go_on(home, call("session.fork", {"sessionId": original["native_id"]})["sessionId"], *THIRD)

    archive.import_all(home, checks)
    shown = home.annals("show", original["id"])
    errand.check(shown, home, checks)
    errand.check_subagent(shown, home, checks)
    forking.check(home, checks, shown)


def go_on(home: Home, session: str, prompt: str, reply: str) -> None:
    home.model.script.append(reply)
    call("session.prompt", {"sessionId": session, "mode": "queue", "content": [{"type": "text", "text": prompt}]})
    wait_until(lambda: not home.model.script and not any(it["running"] for it in call("session.list", {})["items"]))


def call(method: str, payload: Json) -> Json:
    """Asks what the web app's page would."""
    body = json.dumps({"type": "client-request", "rpcId": method, "method": method, "payload": payload}).encode()
    with urlopen(Request(f"http://127.0.0.1:{PORT}/api/{method}", body, {"content-type": "application/json"})) as reply:
        result = json.load(reply)["result"]
    if not result["ok"]:
        raise RuntimeError(f"{method} failed: {result}")
    value: Json = result["value"]
    return value
