#!/usr/bin/env python3
"""Grow each source's fixture home to one size, time its first import, and print a Markdown table.

usage: sources.py ANNALS MEGABYTES [SOURCE...] [--small] [--text HOME] [--keep DIR]

A home is copies of the fixture under other ids, with other text in each prompt, reply and tool result. The copies
share the fixture's databases and logs. The text is made up, or cut from the transcripts in HOME. Compressed files
need the `zstd` program, and count as expanded.

A conversation has as much text as a real one, in the fixture's few messages, which shows the cost of each byte.
With --small it has a few kilobytes, which shows the cost of each file and conversation.
"""

import argparse
import json
import random
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from generate import Author
from measure import Annals

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures/homes"
EXPORTS = "annals-exports"
# The bytes of each kind of text in a conversation. The real ones are the means of the corpus in docs/benchmarks.md.
REAL = {"prompt": 17_000, "reply": 10_000, "subagent": 10_000, "output": 117_000}
SMALL = {"prompt": 300, "reply": 1_500, "subagent": 1_500, "output": 7_500}
VARYING = re.compile(
    rf"zq[a-z]+?(?P<text>{'|'.join(REAL)})\b"
    # An entry of Google Takeout is known by its time.
    r'|(?<="time": ")(?P<minute>20\d\d-\d\d-\d\dT\d\d:\d\d)|\b20260105(?=T)'
    r"|(?P<uuid>\b[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-|\.json))"
    r"|\b(?:msg|req|resp|prt|toolu)_[0-9A-Za-z]+|\b(?:sh|tool)_0\d|\b20\d{6}_\d+|\b1796\d{9}(?=[_/])"
    # OpenCode's responses are known by theirs.
    r"|(?P<millis>\b1796\d{9}\b)|\b7b01c2d3e4f5a6b7|5a-?0b|ac-?3e"
    r"|(?<![a-z])(?:shop|acme|rent|vats|scout|callers)"
)
JSON_TEXT = re.compile(rb'"((?:[^"\\]++|\\.)*+)"')
UNSAFE = re.compile(rb"\\.|[^\w .,/()=:-]")


class Prose:
    """Runs of words, with no character that any format must escape."""

    def __init__(self, words: list[str], sizes: dict[str, int]) -> None:
        self.all, self.random, self.sizes = " ".join(words), random.Random(1), sizes

    def text(self, kind: str) -> str:
        start = self.all.index(" ", self.random.randrange(len(self.all) - 2 * self.sizes[kind]))
        return self.all[start : start + self.sizes[kind]].strip()


def real_words(home: Path) -> list[str]:
    """Each long text of the transcripts in `home` once, less what is encoded."""
    texts: dict[bytes, None] = {}
    for path in sorted(home.rglob("*.jsonl")):
        texts |= dict.fromkeys(it for it in JSON_TEXT.findall(path.read_bytes()) if it.count(b" ") > 20)
    return [UNSAFE.sub(b" ", text).decode() for text in texts]


class Copy:
    """One copy of a fixture."""

    def __init__(self, number: int, prose: Prose) -> None:
        self.number, self.prose = number, prose

    def token(self, found: re.Match[str]) -> str:
        if found["text"]:
            return self.prose.text(found["text"])
        if found["minute"]:
            return f"{datetime.fromisoformat(found['minute']) - timedelta(minutes=self.number):%FT%R}"
        if found["millis"]:
            return str(int(found["millis"]) - self.number * 60_000)
        if found["uuid"]:
            return f"{(int(found['uuid'], 16) + self.number * 0x9E3779B1) % 2**32:08x}"
        return f"{found[0]}{self.number:06}"

    def text(self, text: str) -> str:
        return VARYING.sub(self.token, text)

    def value(self, value: object) -> object:
        if isinstance(value, bytes) and value.startswith(b"{"):
            return self.text(value.decode()).encode()
        if isinstance(value, int) and VARYING.fullmatch(str(value)):
            return int(self.text(str(value)))
        return self.text(value) if isinstance(value, str) else value


class Database:
    """A fixture's statements, as a schema and the rows that they leave."""

    def __init__(self, script: str) -> None:
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(script)
            listed = database.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table'").fetchall()
            tables = {name: sql for name, sql in listed if not name.startswith("sqlite_")}
            self.schema = ";".join(tables.values())
            self.rows: list[tuple[str, list[object]]] = []
            for name, sql in tables.items():
                # The database numbers such rows itself.
                is_numbered = "(id INTEGER PRIMARY KEY" in sql
                for first, *rest in database.execute(f'SELECT * FROM "{name}"'):
                    self.rows.append((name, [None if is_numbered else first, *rest]))

    def add(self, target: Path, copy: Copy) -> None:
        is_new = not target.exists()
        with closing(sqlite3.connect(target)) as database, database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;" + self.schema * is_new)
            for table, row in self.rows:
                marks = ",".join("?" * len(row))
                database.execute(f'INSERT OR IGNORE INTO "{table}" VALUES ({marks})', [*map(copy.value, row)])


def grow(source: str, size: float, home: Path, prose: Prose) -> int:
    """Write a home of at least `size` bytes, and return its size."""
    fixture = FIXTURES / source
    paths = [path for path in sorted(fixture.rglob("*")) if path.is_file() and path.name != "manifest.toml"]
    # An export is one list of entries in JSON.
    paths = [path for path in paths if EXPORTS not in path.parts or path.suffix == ".json"]
    texts = {str(path.relative_to(fixture)): path.read_text(errors="replace") for path in paths}
    databases = {name: Database(text) for name, text in texts.items() if name.endswith(".sql")}
    sizes: dict[Path, int] = {}
    total = number = 0
    while total < size:
        copy = Copy(number := number + 1, prose)
        for name, text in texts.items():
            target = home / copy.text(name).removesuffix(".sql")
            target.parent.mkdir(parents=True, exist_ok=True)
            if name in databases:
                databases[name].add(target, copy)
            elif target not in sizes or name.endswith(".jsonl"):
                with target.open("a") as file:
                    file.write(copy.text(text))
            total += (now := target.stat().st_size) - sizes.get(target, 0)
            sizes[target] = now
    for plain in (path for path in sizes if path.name.endswith((".zst.txt", ".zstd.txt"))):
        subprocess.run(["zstd", "--quiet", "--rm", plain, "-o", plain.with_suffix("")], check=True)
    return total


def as_export(home: Path) -> Path:
    """Join the parts of an account export into the one file that they would have come from."""
    items = (path.read_text() for path in sorted((home / EXPORTS).rglob("*.json")))
    (export := home / "export.json").write_text(f"[{','.join(items)}]")
    return export


def on_home(program: Path, home: Path) -> Annals:
    """With the archive and the config file beside `home`."""
    Path(f"{home}.toml").write_text(f"[imports]\nprojects = [{json.dumps(str(home / 'work/*'))}]\n")
    return Annals(program, home, Path(f"{home}.archive"), ANNALS_CONFIG=f"{home}.toml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("annals", type=Path)
    parser.add_argument("megabytes", type=float)
    parser.add_argument("sources", nargs="*", default=sorted(path.name for path in FIXTURES.iterdir()))
    parser.add_argument("--keep", type=Path, help="leave the homes in this folder")
    parser.add_argument("--small", action="store_true", help="make small conversations")
    parser.add_argument("--text", type=Path, help="take the text from the transcripts in this home")
    args = parser.parse_args()
    prose = Prose(real_words(args.text) if args.text else Author().words, SMALL if args.small else REAL)
    print("| Source | Files | MB/s | MB for a second of CPU |\n| --- | ---: | ---: | ---: |")
    for source in args.sources:
        with tempfile.TemporaryDirectory() as scratch:
            home = (args.keep or Path(scratch)).resolve() / source
            megabytes = grow(source, args.megabytes * 1e6, home, prose) / 1e6
            files = sum(path.is_file() for path in home.rglob("*"))
            exports = [as_export(home)] if (home / EXPORTS).exists() else []
            used = on_home(args.annals.resolve(), home).run("import", *exports)
            print(f"| {source} | {files:,} | {megabytes / used.seconds:.0f} | {megabytes / used.cpu:.0f} |", flush=True)


if __name__ == "__main__":
    main()
