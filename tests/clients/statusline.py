"""The manual's setting makes Claude Code draw `annals statusline`, with a turn that nothing has imported."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

from checks import Checks
from clients import CLAUDE, URL
from home import PATIENCE_SECONDS, Home

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "limits.md"
MODEL = "claude-sonnet-4-5"
SESSION = "11111111-1111-4111-8111-111111111111"
ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\s")


def scenario(home: Home, checks: Checks) -> None:
    (setting,) = re.findall(r"```json\n(.+?)```", MANUAL.read_text(), re.DOTALL)
    # The mock's few tokens would round to nothing at list prices.
    home.add(".config/annals/config.toml", f'[prices."{MODEL}"]\ninput = 10000\noutput = 0\ncache_read = 0\n')
    home.turn(CLAUDE, f"cd 'my shop' && claude --model {MODEL} --session-id {SESSION} ", "Hello.", ("Hi.",))
    home.annals("import")
    home.add(".claude/settings.json", json.loads(setting))
    home.add(
        ".claude.json",
        {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [CLAUDE.variables["ANTHROPIC_API_KEY"]]},
            "projects": {str(home.project): {"hasTrustDialogAccepted": True}},
        },
    )
    home.model.script.append("It is rounded.")
    # Its first answer took 100 tokens of input, and its second takes 200.
    wanted = ["session$3.00·today$3.00·block$3.00", "context260"]
    screen = draw(home, ["claude", "--model", MODEL, "--resume", SESSION, "Why?"], wanted[-1])
    checks.holds("the line has the archived turn and the new one", screen, *wanted)
    checks.equal("nothing was imported for it", home.annals("usage")["summary"]["cost"], 1.0)


def draw(home: Home, command: list[str], awaited: str) -> str:
    """What the client writes to a terminal until `awaited` appears, without escapes and spaces."""
    variables = {name: value.replace(URL, home.model.url) for name, value in CLAUDE.variables.items()}
    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (40, 200))
    client = subprocess.Popen(
        command,
        cwd=home.project,
        env=home.variables | variables | {"TERM": "xterm-256color"},
        stdin=device,
        stdout=device,
        stderr=device,
        start_new_session=True,
    )
    written, screen, width, deadline = b"", "", 200, time.monotonic() + PATIENCE_SECONDS
    try:
        while awaited not in screen and client.poll() is None and time.monotonic() < deadline:
            if select.select([terminal], [], [], 1)[0]:
                written += os.read(terminal, 1 << 16)
                screen = ESCAPES.sub("", written.decode(errors="replace"))
            else:
                # It draws only the characters that change, unless its window does.
                width ^= 1
                termios.tcsetwinsize(device, (40, width))
                client.send_signal(signal.SIGWINCH)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(client.pid, signal.SIGKILL)
        client.wait()
        os.close(terminal)
        os.close(device)
    (home.path.parent / "terminal").write_bytes(written)
    return screen
