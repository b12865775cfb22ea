"""Runs scenarios, each in a scratch home, in a network namespace that has only its scripted model."""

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
from pathlib import Path

from checks import Checks
from home import Home
from model import Model

Scenario = Callable[[Home, Checks], None]


def main(description: str, scenarios: dict[str, Scenario], install: Callable[[Path, str], Path]) -> int:
    """`install` takes the tools' folder and a scenario's name, and gives the folder of the programs that it needs."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--keep", action="store_true", help="keep each home, and not only those that fail")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    names = [name for name in scenarios if not args.words or any(word in name for word in args.words)]
    if not names:
        parser.error(f"no scenario fits; there are: {', '.join(scenarios)}")

    programs = [install(args.tools.resolve(), name) for name in names]
    if not args.isolated:
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv, "--isolated"])
    raise_loopback()

    passed = failed = 0
    with ThreadPoolExecutor(max_workers=2) as pool:
        for checks in pool.map(partial(play, args.annals.resolve(), scenarios, keep=args.keep), names, programs):
            print("\n".join(checks.lines), flush=True)
            passed, failed = passed + checks.passed, failed + checks.failed
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


def raise_loopback() -> None:
    """A new network namespace starts with its loopback interface down."""
    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def play(annals: Path, scenarios: dict[str, Scenario], name: str, programs: Path, *, keep: bool) -> Checks:
    """Runs one scenario in a home and against a model of its own."""
    checks, started = Checks(), time.monotonic()
    scratch = Path(tempfile.mkdtemp(prefix="annals-clients-")).resolve()
    with Model(scratch / "requests") as model:
        try:
            scenarios[name](Home(scratch, annals, programs, model), checks)
        except Exception:
            checks.record("runs to its end", traceback.format_exc())
    checks.lines.insert(0, f"{name} ({time.monotonic() - started:.0f} s)")
    if checks.failed or keep:
        checks.lines.append(f"  Its home and the model's requests are kept in {scratch}")
    else:
        shutil.rmtree(scratch, ignore_errors=True)
    return checks
