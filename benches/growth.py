#!/usr/bin/env python3
"""Measure what one change costs where a client rewrites a document or keeps a database.

usage: growth.py ANNALS document TURNS            a Gemini CLI chat, imported after each turn
       growth.py ANNALS database MEGABYTES        one prompt in an OpenCode database of that size, and of a tenth of it
       growth.py ANNALS watch MEGABYTES SECONDS   the watcher, while a client writes to such a database every second
"""

import itertools
import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from generate import Author, Record
from sources import FIXTURES, SMALL, Copy, Database, Prose, on_home

DATABASE = ".local/share/opencode/opencode.db"
TRIES = 5
# A file that was written just now is read again by the next import.
SETTLE = 0.05


def log_size(home: Path) -> int:
    return sum(path.stat().st_size for path in Path(f"{home}.archive/log").iterdir())


def document(program: Path, turns: int, scratch: Path) -> None:
    author = Author()
    session, messages = author.id(), list[Record]()

    def imported(home: Path) -> float:
        path = home / f".gemini/tmp/shop/chats/session-2026-12-01T10-00-{session[:8]}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        chat = {"sessionId": session, "lastUpdated": messages[-1]["timestamp"], "messages": messages}
        path.write_text(json.dumps(chat, indent=2))
        return on_home(program, home).run("import").cpu

    seconds, largest = [], 0
    for turn in range(turns):
        when = f"2026-12-01T{turn // 3600:02}:{turn // 60 % 60:02}:{turn % 60:02}.000Z"
        reply: Record = {"type": "gemini", "model": "gemini-2.5-pro", "tokens": {"input": 900 + turn, "output": 200}}
        for own in ({"type": "user"}, reply):
            messages.append({"id": author.id(), "timestamp": when, "content": author.text(150), **own})
        seconds.append(imported(scratch / "each"))
        largest = max(largest, log_size(scratch / "each"))
    imported(scratch / "once")
    tenth = max(1, turns // 10)
    first, last = (1000 * sum(part) / tenth for part in (seconds[:tenth], seconds[-tenth:]))
    print(f"log: at most {largest:,} bytes, against {log_size(scratch / 'once'):,} if imported once")
    print(f"CPU: {sum(seconds):.1f} s; {first:.0f} ms a turn in the first tenth, and {last:.0f} ms in the last")


def prompt(database: sqlite3.Connection, name: str) -> None:
    with database:
        database.execute("INSERT INTO session (id, directory) VALUES (?1, '/work/shop')", [name])
        database.execute("""INSERT INTO message VALUES (?1, ?1, 1796122802000, '{"role":"user"}')""", [name])
        database.execute("""INSERT INTO part VALUES (?1, ?1, ?1, '{"type":"text","text":"Hello"}')""", [name])
    time.sleep(SETTLE)


def grow_database(megabytes: float, home: Path) -> None:
    """Its sessions are of two projects, and no files lie beside it, as each of those costs a look."""
    script = (FIXTURES / "opencode" / f"{DATABASE}.sql").read_text()
    rows, prose = Database(script.replace("/shop", "/site").replace("/acme", "/depot")), Prose(Author().words, SMALL)
    (path := home / DATABASE).parent.mkdir(parents=True)
    for number in itertools.count(1):
        rows.add(path, Copy(number, prose))
        if path.stat().st_size >= megabytes * 1e6:
            return


def database(program: Path, megabytes: float, scratch: Path) -> None:
    for size in (megabytes / 10, megabytes):
        grow_database(size, home := scratch / str(size))
        path = home / DATABASE
        on_home(program, home).run("import")
        closed, running = [], []
        for number in range(TRIES):
            with closing(sqlite3.connect(path)) as client:
                client.execute("PRAGMA journal_mode = WAL")
                prompt(client, f"closed{number}")
            closed.append(on_home(program, home).run("import").cpu)
        with closing(sqlite3.connect(path)) as client:
            for number in range(TRIES):
                prompt(client, f"running{number}")
                running.append(on_home(program, home).run("import").cpu)
        beside, after = (1000 * min(seconds) for seconds in (running, closed))
        print(f"{size:g} MB: {beside:.0f} ms of CPU beside the client, and {after:.0f} ms once it has closed")


def cpu_so_far(pid: int) -> float:
    """Of a process and the children that it has waited for, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def watch(program: Path, megabytes: float, seconds: int, scratch: Path) -> None:
    grow_database(megabytes, home := scratch / "home")
    annals = on_home(program, home)
    with closing(sqlite3.connect(home / DATABASE)) as client:
        client.execute("PRAGMA journal_mode = WAL")
        prompt(client, "first")
        annals.run("import")
        with annals.start("watch", "--json") as watcher:
            watcher.line()
            before, start = cpu_so_far(watcher.process.pid), time.perf_counter()
            for number in range(seconds):
                prompt(client, f"watched{number}")
                time.sleep(1 - SETTLE)
            share = (cpu_so_far(watcher.process.pid) - before) / (time.perf_counter() - start)
            # A watcher that has stopped or stores nothing would be cheap too.
            if watcher.process.poll() is not None:
                raise watcher.failure("ended")
            watcher.process.terminate()
            reports, _ = watcher.process.communicate()
            if not (imports := sum(json.loads(line)["files_stored"] > 0 for line in reports.splitlines())):
                raise watcher.failure("stored nothing")
    print(f"{megabytes:g} MB: {share:.2%} of a core, for {seconds} prompts in {imports} imports")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case [program, "document", turns]:
                document(Path(program).resolve(), int(turns), Path(scratch))
            case [program, "database", megabytes]:
                database(Path(program).resolve(), float(megabytes), Path(scratch))
            case [program, "watch", megabytes, seconds]:
                watch(Path(program).resolve(), float(megabytes), int(seconds), Path(scratch))
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
