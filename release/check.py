#!/usr/bin/env python3
"""Installs each package of release/build.py from its file, offline and without Rust, and imports a home with it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from notices import PRICE_SOURCES

DEMO_HOME = Path(__file__).resolve().parent.parent / "fixtures/demo-home"
WINDOWS = sys.platform == "win32"
SHIPPED = (
    "share/man/man1/annals.1",
    "share/man/man1/annals-import.1",
    "share/bash-completion/completions/annals",
    "share/doc/annals/docs/recover.sh",
    "share/doc/annals/LICENSE-APACHE",
    "share/doc/annals/LICENSE-MIT",
    "share/doc/annals/LICENSE-THIRD-PARTY",
)


class Machine:
    """A newcomer's: an empty home, and nothing on PATH but Node."""

    def __init__(self, folder: Path) -> None:
        self.prefix, self.home, tools = folder / "prefix", folder / "home", folder / "tools"
        self.home.mkdir()
        tools.mkdir()
        # On Windows npm finds the Node that lies beside it.
        if not WINDOWS:
            (tools / "node").symlink_to(find("node"))
        self.environment = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC") if name in os.environ}
        self.environment |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"), str(self.home))
        self.environment["PATH"] = str(tools)

    def run(self, *command: str | Path, status: int = 0) -> str:
        done = subprocess.run(command, env=self.environment, cwd=self.home, capture_output=True, encoding="utf-8")
        if done.returncode != status:
            sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where release/build.py put the three files")
    parser.add_argument("home", type=Path, nargs="?", default=DEMO_HOME, help="the demo home by default")
    arguments = parser.parse_args()
    answers = []
    for pattern, install in (("*.tar.gz", install_tarball), ("*.tgz", install_npm), ("*.whl", install_wheel)):
        files = list(arguments.folder.resolve().glob(pattern))
        if len(files) != 1:
            sys.exit(f"{arguments.folder} holds {len(files)} files named {pattern}, and should hold one")
        with tempfile.TemporaryDirectory() as scratch:
            machine = Machine(Path(scratch))
            program, root = install(machine, files[0])
            if missing := [name for name in SHIPPED if not (root / name).is_file()]:
                sys.exit(f"{files[0].name} lacks {', '.join(missing)}")
            notices = (root / "share/doc/annals/LICENSE-THIRD-PARTY").read_text("utf-8")
            if missing := [owner for owner in PRICE_SOURCES.values() if owner not in notices]:
                sys.exit(f"the notices of {files[0].name} lack {', '.join(missing)}")
            answers.append(imported(machine, program, arguments.home.resolve()))
        print(f"{files[0].name}: {len(answers[-1])} conversations")
    if not answers[0] or any(answer != answers[0] for answer in answers):
        sys.exit("the packages should list the same conversations, and at least one")


def install_tarball(machine: Machine, file: Path) -> tuple[str, Path]:
    """Like the other two, returns the command, and the folder that holds share/."""
    shutil.unpack_archive(file, machine.prefix)
    (root,) = machine.prefix.iterdir()
    return find("annals", root / "bin"), root


def install_npm(machine: Machine, file: Path) -> tuple[str, Path]:
    machine.run(find("npm"), "install", "--global", "--offline", "--prefix", machine.prefix, file)
    root = next(machine.prefix.glob("**/node_modules/annals-*"))
    if not WINDOWS and not (machine.prefix / "share/man/man1/annals-import.1").is_file():
        sys.exit(f"npm did not put the man pages of {file.name} where man looks")
    return find("annals", machine.prefix if WINDOWS else machine.prefix / "bin"), root


def install_wheel(machine: Machine, file: Path) -> tuple[str, Path]:
    venv.create(machine.prefix, symlinks=not WINDOWS)
    machine.run(sys.executable, "-m", "pip", "--python", machine.prefix, "install", "--no-index", file)
    return find("annals", machine.prefix / ("Scripts" if WINDOWS else "bin")), machine.prefix


def imported(machine: Machine, program: str, home: Path) -> list[object]:
    machine.run(program, "--no-such-flag", status=2)
    machine.run(program, "import", "--home", home)
    machine.run(program, "verify")
    listed = machine.run(program, "list", "--kind", "all", "--limit", "0", "--json")
    return list(json.loads(listed)["conversations"])


def find(program: str, folder: Path | None = None) -> str:
    return shutil.which(program, path=folder) or sys.exit(f"cannot find {program} in {folder or 'PATH'}")


if __name__ == "__main__":
    main()
