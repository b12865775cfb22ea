"""Tests annals against each further client that can be installed. It talks only to a scripted model on loopback.

usage: every.py ANNALS TOOLS [WORD..]

Installs each client in a folder below TOOLS and runs its scenario, or those whose source id has one of the words.
Needs what run.py does, and micromamba.
"""

import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import others
from packages import Package
from playing import main

MODULES = {it.name.replace("_", "-"): import_module(f"others.{it.name}") for it in iter_modules(others.__path__)}


def install(tools: Path, source: str) -> Path:
    package: Package = MODULES[source].PACKAGE
    return package.install(tools / source)


if __name__ == "__main__":
    sys.exit(main(__doc__, {source: module.scenario for source, module in MODULES.items()}, install))
