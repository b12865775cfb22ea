#!/usr/bin/env python3
"""Checks that DuckDB, with the query in docs/parquet.md, finds in a Parquet export what `annals usage` reports.

It does so for one archive of a whole home, and for two archives of overlapping parts of it under one prefix.
"""

import argparse
import contextlib
import json
import math
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

MANUAL = Path(__file__).resolve().parent.parent / "docs" / "parquet.md"
TOKENS = ("input", "cache_read", "cache_write", "output")


@dataclass(frozen=True)
class Totals:
    # Responses, each kind of token, and unpriced tokens.
    counts: tuple[int, ...]
    cost: float | None

    def matches(self, other: "Totals") -> bool:
        if self.cost is None or other.cost is None:
            return self == other
        return self.counts == other.counts and math.isclose(self.cost, other.cost, rel_tol=1e-14)


@dataclass(frozen=True)
class Archive:
    binary: Path
    folder: Path

    def run(self, *arguments: str | Path) -> dict[str, Any]:
        environment = {"HOME": str(self.folder), "ANNALS_ARCHIVE": str(self.folder / "archive"), "TZ": "UTC"}
        command = [self.binary, *arguments, "--json"]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
        answer: dict[str, Any] = json.loads(done.stdout)
        return answer

    def conversations(self) -> list[dict[str, Any]]:
        return list(self.run("list", "--kind", "all", "--limit", "0")["conversations"])

    def export(self, place: Path) -> dict[str, Any]:
        return self.run("export", "--format", "parquet", "--output", place / "history")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("home", type=Path)
    options = parser.parse_args()
    binary, home = options.binary.resolve(), options.home.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        faults = check_one(binary, home, Path(scratch) / "one") + check_two(binary, home, Path(scratch) / "two")
    print(*faults or ["all totals agree"], sep="\n")
    return 1 if faults else 0


def check_one(binary: Path, home: Path, place: Path) -> list[str]:
    archive = Archive(binary, place)
    archive.run("import", "--home", home)
    archive.export(place)
    faults = compare_totals("one archive", archive, place)
    if archive.export(place)["files_written"]:
        faults.append("a second export wrote files")
    listed = archive.conversations()
    for table, expected in [
        ("conversations", len(listed)),
        ("messages", sum(conversation["message_count"] for conversation in listed)),
        ("tool_calls", sum(conversation["tool_calls"] for conversation in listed)),
    ]:
        # Hashing each row makes DuckDB decode every column.
        [(found, _)] = query(place, f"SELECT count(*), max(hash(t)) FROM 'history/{table}/*/*/*.parquet' t")
        print(f"one archive: {found} {table}")
        if found != expected:
            faults.append(f"{table} has {found} rows, and annals lists {expected}")
    return faults


def check_two(binary: Path, home: Path, place: Path) -> list[str]:
    together = Archive(binary, place / "together")
    for part in divide(home, place):
        archive = Archive(binary, part.with_suffix(".data"))
        archive.run("import", "--home", part)
        together.run("import", "--home", part)
        if archive.conversations():
            archive.export(place)
    return compare_totals("two archives", together, place)


def divide(home: Path, place: Path) -> tuple[Path, Path]:
    """Makes two homes. Each transcript is in one of them, or whole in one and cut short in the other."""
    parts = place / "first", place / "second"
    for number, path in enumerate(sorted(path for path in home.rglob("*") if path.is_file())):
        whole = path.read_bytes()
        start = whole[: whole.rfind(b"\n", 0, len(whole) // 2) + 1]
        shares = [(whole, start), (whole, b""), (b"", whole), (start, whole)][number % 4]
        for part, content in zip(parts, shares if path.suffix == ".jsonl" else (whole, whole), strict=True):
            copy = part / path.relative_to(home)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if content:
                copy.write_bytes(content)
    return parts


def compare_totals(label: str, archive: Archive, place: Path) -> list[str]:
    [documented] = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    has_responses = any(place.glob("history/responses/*/*/*"))
    faults = []
    for grouping in ("source", "month", "model"):
        rows = archive.run("usage", "--by", grouping)["rows"]
        expected = {
            row["key"]: Totals(
                (row["responses"], *(row["usage"][kind] for kind in TOKENS), row["unpriced_tokens"]), row["cost"]
            )
            for row in rows
            if row["responses"]
        }
        answer = query(place, documented.replace("source", grouping)) if has_responses else []
        found = {
            key: Totals((*counts, unpriced), None if cost is None else float(cost))
            for key, *counts, cost, unpriced in answer
        }
        for key in expected.keys() | found.keys():
            if key not in expected or key not in found or not expected[key].matches(found[key]):
                faults.append(f"{label}, {grouping} {key}: annals {expected.get(key)}, DuckDB {found.get(key)}")
        print(f"{label}: {sum(totals.counts[0] for totals in found.values())} responses by {grouping}")
    return faults


def query(place: Path, sql: str) -> list[tuple[Any, ...]]:
    with contextlib.chdir(place), duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        return database.execute(sql).fetchall()


if __name__ == "__main__":
    sys.exit(main())
