"""Tests annals against the real clients, which talk only to a scripted model on loopback.

usage: run.py ANNALS TOOLS [WORD..]

Installs the clients in the folder TOOLS, then runs every scenario, or those whose name has one of the words.
Needs Linux on x86-64, npm, git, and unshare from util-linux.
"""

import argparse
import fcntl
import os
import shutil
import socket
import struct
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import permutations
from pathlib import Path

import fresh
import mcp
import migration
from checks import Checks
from clients import CLIENTS, TARGETS
from home import Home
from install import install
from model import Model

Scenario = Callable[[Home, Checks], None]

SCENARIOS: dict[str, Scenario] = {
    **{f"fresh {client.source}": partial(fresh.scenario, client) for client in CLIENTS},
    **{f"migrate {a.source} to {b.source}": partial(migration.scenario, a, b) for a, b in permutations(TARGETS, 2)},
    **{f"mcp {client.source}": partial(mcp.scenario, client) for client in TARGETS},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    names = [name for name in SCENARIOS if not args.words or any(word in name for word in args.words)]
    if not names:
        parser.error(f"no scenario fits; there are: {', '.join(SCENARIOS)}")

    programs = install(args.tools.resolve() / "clients")
    if not args.isolated:
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv, "--isolated"])
    raise_loopback()

    passed = failed = 0
    with ThreadPoolExecutor(max_workers=2) as pool:
        for checks in pool.map(partial(play, args.annals.resolve(), programs), names):
            print("\n".join(checks.lines), flush=True)
            passed, failed = passed + checks.passed, failed + checks.failed
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


def raise_loopback() -> None:
    """A new network namespace starts with its loopback interface down."""
    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def play(annals: Path, programs: Path, name: str) -> Checks:
    """Runs one scenario in a home and against a model of its own. The home is kept if it fails."""
    checks, started = Checks(), time.monotonic()
    scratch = Path(tempfile.mkdtemp(prefix="annals-clients-")).resolve()
    with Model(scratch / "requests") as model:
        try:
            SCENARIOS[name](Home(scratch, annals, programs, model), checks)
        except Exception:
            checks.record("runs to its end", traceback.format_exc())
    checks.lines.insert(0, f"{name} ({time.monotonic() - started:.0f} s)")
    if checks.failed:
        checks.lines.append(f"  Its home and the model's requests are kept in {scratch}")
    else:
        shutil.rmtree(scratch, ignore_errors=True)
    return checks


if __name__ == "__main__":
    sys.exit(main())
