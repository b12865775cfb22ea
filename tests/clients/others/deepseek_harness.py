"""DeepSeek Harness, which resumes a session only in its web app."""

import archive
import errand
from checks import Checks
from clients import URL, Client
from dialects import Call
from fresh import FIRST
from home import Home
from packages import Package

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
    archive.import_all(home, checks)
    (shown,) = errand.chats(home)
    checks.equal("its prompt and reply are archived", archive.texts(shown), FIRST)
    checks.equal("its edit is known", (shown["files"], shown["lines_added"]), ([str(home.project / "cart.py")], 1))
    failed = [result["exit_code"] for result in archive.blocks(shown, "tool_result") if result["failed"]]
    checks.equal("its failed command has its exit code", failed, [3])
    errand.check_subagent(shown, home, checks)
