#!/usr/bin/env python3
"""Fails if sibling modules of a crate import each other, directly or round a circle.

Usage: module_circles.py [CRATE_FOLDER...]

A module stands for all that lies below it, and a name that is re-exported counts for the module that defines it.
Tests are left out, and so is a child's use of what its parent defines.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

ROOT = Path(__file__).resolve().parent.parent
NOT_CODE = re.compile(r"""//[^\n]*|\br(#*)".*?"\1|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL)
INLINE_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
PATH = re.compile(r"\b(pub(?:\(\w+\))? use )?((?:crate|super|self)(?:::\w+)*)(::\{)?")


def branches(prefix: Module, tokens: Iterator[str]) -> Iterator[Module]:
    """The paths in `{a, b::{c, d}}`, whose first brace has been read."""
    path = prefix
    for token in tokens:
        if token == "{":
            yield from branches(path, tokens)
            path = prefix
        elif token in ",}":
            if path != prefix:
                yield path
            if token == "}":
                return
            path = prefix
        else:
            path += (token,)


def paths(module: Module, code: str) -> Iterator[tuple[bool, Module]]:
    """Each path from the crate's root that `code` names, with whether it is re-exported."""
    for found in PATH.finditer(code):
        path = module
        for part in found[2].split("::"):
            path = {"crate": (), "super": path[:-1], "self": path}.get(part, (*path, part))
        tokens = (token[0] for token in re.finditer(r"\w+|[{},]", code[found.end() :]))
        for full in branches(path, tokens) if found[3] else [path]:
            yield bool(found[1]), full


def circles(source: Path) -> Iterator[str]:
    uses: dict[Module, list[tuple[bool, Module]]] = {}
    for file in sorted(source.rglob("*.rs")):
        module = tuple(it for it in file.relative_to(source).with_suffix("").parts if it not in ("lib", "main", "mod"))
        if "tests" not in module:
            uses[module] = list(paths(module, INLINE_TESTS.sub("", NOT_CODE.sub("", file.read_text()))))
    exports = {(*module, path[-1]): path for module in uses for is_export, path in uses[module] if is_export and path}

    def home(path: Module) -> Module:
        module = next(path[:length] for length in range(len(path), -1, -1) if path[:length] in uses)
        item = path[: len(module) + 1]
        return home(exports[item]) if item != module and exports.get(item, item) != item else module

    imports: dict[Module, set[Module]] = defaultdict(set)
    for module, named in uses.items():
        for other in (home(path) for _, path in named):
            fork = next((at for at, (a, b) in enumerate(zip(module, other, strict=False)) if a != b), None)
            if fork is not None:
                imports[module[: fork + 1]].add(other[: fork + 1])
    while True:
        try:
            TopologicalSorter({module: sorted(others) for module, others in imports.items()}).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            yield f"{source.relative_to(ROOT)}: " + " -> ".join("::".join(module) for module in circle)
            imports[circle[0]].remove(circle[1])


def main() -> None:
    crates = [ROOT / name for name in sys.argv[1:]] or [ROOT, *sorted(it.parent for it in ROOT.glob("*/Cargo.toml"))]
    found = [circle for crate in crates for circle in circles(crate / "src")]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
