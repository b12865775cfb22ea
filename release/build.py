#!/usr/bin/env python3
"""Packs a release binary as a tarball, an npm package and a Python wheel. Compiles nothing.

Run it on the binary's platform, with cargo and npm on PATH and release/requirements.txt installed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from notices import third_party_notices

CHECKOUT = Path(__file__).resolve().parent.parent
PROGRAM = "annals.exe" if sys.platform == "win32" else "annals"
DOCUMENTS = Path("share/doc/annals")
NOTICES = "LICENSE-THIRD-PARTY"
# Where each shell looks, below a prefix such as /usr/local. The last two have no such place.
COMPLETIONS = {
    "bash": "share/bash-completion/completions/annals",
    "zsh": "share/zsh/site-functions/_annals",
    "fish": "share/fish/vendor_completions.d/annals.fish",
    "elvish": "share/annals/completions/annals.elv",
    "powershell": "share/annals/completions/annals.ps1",
}


@dataclass(frozen=True)
class Release:
    version: str
    description: str
    licence: str
    # Node's names for them.
    system: str
    processor: str

    @property
    def platform(self) -> str:
        return f"{self.system}-{self.processor}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="where the three files go")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    release = describe()
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        lay_out(arguments.binary, release, prefix)
        for pack in (pack_tarball, pack_npm, pack_wheel):
            packed = pack(release, prefix, Path(tempfile.mkdtemp(dir=scratch)))
            print(shutil.move(packed, arguments.folder / packed.name))


def describe() -> Release:
    packages = json.loads(run("cargo", "metadata", "--no-deps", "--format-version", "1"))["packages"]
    crate = next(package for package in packages if package["name"] == "annals")
    system, processor = run("node", "--print", "process.platform + ' ' + process.arch").split()
    return Release(crate["version"], crate["description"], crate["license"], system, processor)


def lay_out(binary: Path, release: Release, prefix: Path) -> None:
    """Fills `prefix` with the bin/ and share/ that all three packages hold."""
    program = prefix / "bin" / PROGRAM
    write(program, binary.read_bytes())
    program.chmod(0o755)

    def annals(*arguments: str | Path) -> bytes:
        environment = {"HOME": str(prefix.parent), "USERPROFILE": str(prefix.parent)}
        environment |= {name: value for name, value in os.environ.items() if name == "SYSTEMROOT"}
        return subprocess.check_output([program, *arguments], env=environment)

    if (found := annals("--version").decode().split()[-1]) != release.version:
        sys.exit(f"{binary} is version {found}, but the checkout is {release.version}")
    for shell, place in COMPLETIONS.items():
        write(prefix / place, annals("completions", shell))
    annals("completions", "--man", prefix / "share/man/man1")
    for name in ("README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"):
        write(prefix / DOCUMENTS / name, (CHECKOUT / name).read_bytes())
    shutil.copytree(CHECKOUT / "docs", prefix / DOCUMENTS / "docs")
    write(prefix / DOCUMENTS / NOTICES, third_party_notices(CHECKOUT).encode())


def pack_tarball(release: Release, prefix: Path, work: Path) -> Path:
    def ownerless(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.isdir() or member.name.endswith(f"/bin/{PROGRAM}") else 0o644
        return member

    name = f"annals-{release.version}-{release.platform}"
    packed = work / f"{name}.tar.gz"
    with tarfile.open(packed, "w:gz", compresslevel=6) as tarball:
        tarball.add(prefix, name, filter=ownerless)
    return packed


def pack_npm(release: Release, prefix: Path, work: Path) -> Path:
    shutil.copytree(prefix, work, dirs_exist_ok=True)
    shutil.copy(CHECKOUT / "README.md", work)
    manifest = {
        "name": f"annals-{release.platform}",
        "version": release.version,
        "description": release.description,
        "license": release.licence,
        # npm links the binary itself, so no Node process delays it or stands in the way of a signal.
        "bin": {"annals": f"bin/{PROGRAM}"},
        "man": sorted(page.relative_to(work).as_posix() for page in work.glob("share/man/man1/*.1")),
        "os": [release.system],
        "cpu": [release.processor],
    }
    if release.system == "linux":
        manifest["libc"] = ["glibc"]
    write(work / "package.json", json.dumps(manifest, indent=2).encode())
    run("npm", "pack", "--silent", "--offline", "--cache", work.with_suffix(".cache"), folder=work)
    return next(work.glob("*.tgz"))


def pack_wheel(release: Release, prefix: Path, work: Path) -> Path:
    tree = work / "tree"
    data, info = (tree / f"annals-{release.version}.{part}" for part in ("data", "dist-info"))
    shutil.copytree(prefix / "bin", data / "scripts")
    shutil.copytree(prefix / "share", data / "data/share")
    licences = sorted((prefix / DOCUMENTS).glob("LICENSE-*"))
    for licence in licences:
        write(info / "licenses" / licence.name, licence.read_bytes())
    metadata = [
        "Metadata-Version: 2.4",
        "Name: annals",
        f"Version: {release.version}",
        f"Summary: {release.description}",
        f"License-Expression: {release.licence}",
        *(f"License-File: {licence.name}" for licence in licences),
        "Description-Content-Type: text/markdown",
        "",
        (CHECKOUT / "README.md").read_text("utf-8"),
    ]
    write(info / "METADATA", "\n".join(metadata).encode())

    def pack(platform: str) -> Path:
        header = f"Wheel-Version: 1.0\nGenerator: annals\nRoot-Is-Purelib: false\nTag: py3-none-{platform}\n"
        write(info / "WHEEL", header.encode())
        run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", work)
        return next(work.glob(f"*-{platform}.whl"))

    if release.system == "darwin":
        return pack(macos_tag(prefix / "bin" / PROGRAM))
    wheel = pack(sysconfig.get_platform().replace("-", "_"))
    # auditwheel reads only wheels, so on Linux the first one is a draft.
    return pack(manylinux_tag(wheel)) if release.system == "linux" else wheel


def manylinux_tag(wheel: Path) -> str:
    """The oldest standard that has every library and symbol version that the binary needs."""
    tag: str = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))["overall_tag"]
    if not tag.startswith("manylinux_"):
        sys.exit(f"the binary fits no manylinux standard; auditwheel calls it {tag}")
    return tag


def macos_tag(program: Path) -> str:
    commands = run("otool", "-l", program)
    oldest = re.search(r"(?:minos|LC_VERSION_MIN_MACOSX\s+cmdsize \d+\s+version) (\d+)\.(\d+)", commands)
    if not oldest:
        sys.exit("the binary does not say which macOS it needs")
    major, minor = map(int, oldest.groups())
    # From macOS 11 on, pip takes only whole versions.
    if major >= 11 and minor > 0:
        major, minor = major + 1, 0
    return f"macosx_{major}_{minor}_{run('lipo', '-archs', program).strip()}"


def run(program: str, *arguments: str | Path, folder: Path = CHECKOUT) -> str:
    # On Windows npm is a .cmd file, which only `which` finds.
    return subprocess.check_output([shutil.which(program) or program, *arguments], cwd=folder, encoding="utf-8")


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


if __name__ == "__main__":
    main()
