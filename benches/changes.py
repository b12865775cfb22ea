"""The jobs that follow a change to a transcript."""

import json
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from inputs import RARE
from measure import Annals, Job, Timing

# Every added prompt holds it, for `redact` to remove.
SECRET = str(uuid.uuid4())


def largest_transcript(home: Path) -> Path | None:
    return max(home.glob(".claude/projects/*/*.jsonl"), key=os.path.getsize, default=None)


def jobs(annals: Annals, transcript: Path) -> Iterator[Job]:
    def append() -> Timing:
        add_prompt(transcript)
        return annals.run("import")

    size = transcript.stat().st_size
    try:
        # Whichever jobs are chosen, the later ones find the rare word and the secret.
        append()
        yield Job("`import`, one more line", append)
        yield from watch(annals, transcript)
    finally:
        os.truncate(transcript, size)


def watch(annals: Annals, transcript: Path) -> Iterator[Job]:
    """From a write until the watcher reports its import, with the 25 ms that it lets a client finish."""
    with annals.start("watch", "--json") as watcher:

        def follow() -> Timing:
            time.sleep(1)
            add_prompt(transcript)
            start = time.perf_counter()
            while not json.loads(watcher.line())["files_stored"]:
                pass
            return Timing(time.perf_counter() - start)

        # Its first report says that it has caught up.
        watcher.line()
        yield Job("`watch`, one more line", follow)


def add_prompt(transcript: Path) -> None:
    message = {"role": "user", "content": f"{RARE} {uuid.uuid4()} {SECRET}"}
    record = {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": last_uuid(transcript)}
    with transcript.open("a") as file:
        print(json.dumps(record | {"message": message}), file=file)


def last_uuid(transcript: Path) -> str | None:
    with transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - 2_000_000))
        whole = [line for line in file.read().split(b"\n")[1:] if line.startswith(b"{") and line.endswith(b"}")]
    return next((id for line in reversed(whole) if (id := json.loads(line).get("uuid"))), None)
