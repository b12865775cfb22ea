#!/usr/bin/env python3
"""Checks that terms drawn at random from a home's raw transcripts are all found.

The transcripts (Claude Code and Codex) are read here without any of annals' code, and each term must lead
to the session from which it was drawn.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Has an underscore or a hump.
IDENTIFIER = re.compile(r"\b(?=\w{0,60}?(?:_[A-Za-z]|[a-z][A-Z]))[A-Za-z][A-Za-z0-9_]{3,79}\b")
CJK_PAIR = re.compile(r"[\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff\uac00-\ud7a3]{2}")
BASE64 = re.compile(r"[A-Za-z0-9+/]{200,}")


@dataclass(frozen=True)
class Passage:
    # A fork's file also names the session that it copied, and its copies are hits only there.
    sessions: frozenset[str]
    part: str
    text: str


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--identifiers", type=int, default=200)
    parser.add_argument("--pairs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    options = parser.parse_args()
    print(f"seed {options.seed}")
    chance = random.Random(options.seed)
    passages = list(read_home(options.home))

    with tempfile.TemporaryDirectory() as scratch:
        annals = Annals(options.binary.resolve(), Path(scratch))
        annals.run("import", "--home", str(options.home.resolve()))
        complete = [
            check(annals, "identifiers", draw(passages, IDENTIFIER, options.identifiers, chance)),
            check(annals, "CJK pairs", draw(passages, CJK_PAIR, options.pairs, chance)),
        ]
    return 0 if all(complete) else 1


@dataclass(frozen=True)
class Annals:
    binary: Path
    scratch: Path

    def run(self, *arguments: str) -> dict[str, Any]:
        environment = {"HOME": str(self.scratch), "ANNALS_ARCHIVE": str(self.scratch / "archive")}
        command = [str(self.binary), *arguments, "--json"]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
        answer: dict[str, Any] = json.loads(done.stdout)
        return answer


def check(annals: Annals, name: str, terms: dict[str, Passage]) -> bool:
    listed = annals.run("list", "--kind", "all", "--limit", "0")["conversations"]
    native_ids = {conversation["id"]: conversation["native_id"] for conversation in listed}
    missed = 0
    for term, passage in terms.items():
        hits = annals.run("search", term, "--limit", "0")["hits"]
        shown = [hit for hit in hits if term.lower() in hit["snippet"].lower()]
        if not any(native_ids[hit["conversation"]] in passage.sessions for hit in shown):
            missed += 1
            print(f"missed {term} ({passage.part} of {set(passage.sessions)}, {len(hits)} other hits)")
    print(f"{name}: {len(terms) - missed} of {len(terms)} found")
    return bool(terms) and not missed


def draw(
    passages: list[Passage], pattern: re.Pattern[str], count: int, chance: random.Random
) -> dict[str, Passage]:
    """Takes turns among the parts, so that tool output does not crowd out the rest."""
    parts: dict[str, list[Passage]] = defaultdict(list)
    for passage in chance.sample(passages, len(passages)):
        parts[passage.part].append(passage)
    supplies = [terms_of(part, pattern, chance) for part in parts.values()]
    drawn: dict[str, Passage] = {}
    while supplies and len(drawn) < count:
        supply = supplies.pop(0)
        if new := next((pair for pair in supply if pair[0] not in drawn), None):
            drawn[new[0]] = new[1]
            supplies.append(supply)
    return drawn


def terms_of(
    passages: list[Passage], pattern: re.Pattern[str], chance: random.Random
) -> Iterator[tuple[str, Passage]]:
    for passage in passages:
        if terms := pattern.findall(BASE64.sub(" ", passage.text)):
            yield chance.choice(terms), passage


def read_home(home: Path) -> Iterator[Passage]:
    for path in sorted(home.glob(".claude/projects/**/*.jsonl")):
        for record in records(path):
            if record.get("type") in ("user", "assistant"):
                named = frozenset([path.stem, record.get("agentId") or record["sessionId"]])
                yield from (Passage(named, *found) for found in claude_parts(record))
    for path in sorted(home.glob(".codex/sessions/**/*.jsonl")):
        named = frozenset()
        for record in records(path):
            if record.get("type") == "session_meta":
                named |= {record["payload"]["id"]}
            elif record.get("type") == "response_item":
                yield from (Passage(named, *found) for found in codex_parts(record["payload"]))


def records(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().split(b"\n"):
        if isinstance(record := decoded(line.decode(errors="replace")), dict):
            yield record


def claude_parts(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    content = record.get("message", {}).get("content") or []
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match block.get("type"):
            case "text":
                yield "prompt" if record["type"] == "user" else "reply", block["text"]
            case "thinking":
                yield "reasoning", block["thinking"]
            case "tool_use":
                yield "tool input", values(block.get("input"))
            case "tool_result":
                yield "tool output", text_of(block.get("content"))


def codex_parts(item: dict[str, Any]) -> Iterator[tuple[str, str]]:
    match item.get("type"):
        case "message":
            yield "reply" if item["role"] == "assistant" else "prompt", text_of(item["content"])
        case "reasoning":
            yield "reasoning", text_of(item.get("summary"))
        case "function_call":
            yield "tool input", values(decoded(item["arguments"]))
        case "custom_tool_call":
            yield "tool input", item["input"]
        case "function_call_output" | "custom_tool_call_output":
            output = text_of(item.get("output"))
            # Older versions wrap a command's output in JSON.
            wrapped = decoded(output) if output.startswith('{"output":') else output
            yield "tool output", values(wrapped)


def decoded(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def values(value: object) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(values, value))
    return value if isinstance(value, str) else ""


if __name__ == "__main__":
    sys.exit(main())
