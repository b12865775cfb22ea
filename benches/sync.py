#!/usr/bin/env python3
"""Time the first sync of a home and the recovery from it, beside restic on the same S3 server.

usage: sync.py ANNALS HOME [RUNS]

It starts SeaweedFS on loopback, so `weed` and `restic` must be on the PATH. Key set-up is left out of both tools'
times: annals has its key already, and the time that restic takes to open its repository is subtracted.
Exits with 1 unless sending takes at most half of restic's time.
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SERVER = Path(__file__).resolve().parent.parent / "tests/seaweed.sh"
PORT = 23400
ENDPOINT = f"http://127.0.0.1:{PORT}"
PASSPHRASE = "benchmark"


def main(annals: str, home: str, runs: str = "3") -> int:
    with tempfile.TemporaryDirectory() as scratch, server(Path(scratch, "server")):
        # The first run also makes the server allocate its volumes, so it does not count.
        paths = (Path(annals).resolve(), Path(home).resolve(), Path(scratch))
        all_runs = [measure(*paths, number) for number in range(int(runs) + 1)]
    median = {step: statistics.median(run[step] for run in all_runs[1:]) for step in all_runs[0]}
    for step, seconds in median.items():
        print(f"{step:<44}{seconds:7.2f} s")
    share = median["annals sync, sending"] / median["restic backup"]
    print(f"Sending takes {share:.0%} of restic's time.")
    return int(share > 0.5)


def measure(annals: Path, home: Path, scratch: Path, number: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "AWS_ENDPOINT_URL": ENDPOINT,
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "tester-secret",
            "RESTIC_REPOSITORY": f"s3:{ENDPOINT}/bench/restic{number}",
            "RESTIC_PASSWORD": PASSPHRASE,
        }

        def timed(*command: str | Path, passphrase: str = "") -> float:
            os.sync()
            start = time.perf_counter()
            environment = variables | {"ANNALS_SYNC_PASSPHRASE": passphrase}
            subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

        remote = f"s3://bench/annals{number}"
        old, new = ((annals, "--archive", Path(folder, name)) for name in ("old", "new"))
        # Both archives get the key while the remote is still empty.
        for archive in (old, new):
            timed(*archive, "import")
            timed(*archive, "sync", remote, passphrase=PASSPHRASE)
        timed("restic", "init")
        opening = min(timed("restic", "--no-lock", "cat", "config") for _ in range(3))
        return {
            "annals import": timed(*old, "import", "--home", home),
            "annals sync, sending": timed(*old, "sync", remote),
            "restic backup": timed("restic", "backup", home) - opening,
            "annals sync, recovering until searchable": timed(*new, "sync", remote),
            "annals restore --all": timed(*new, "restore", "--all", "--to", Path(folder, "annals")),
            "restic restore": timed("restic", "restore", "latest", "--target", Path(folder, "restic")) - opening,
            "annals sync, nothing to do": timed(*old, "sync", remote),
            "restic's key set-up, subtracted above": opening,
        }


@contextmanager
def server(folder: Path) -> Iterator[None]:
    process = subprocess.Popen([SERVER, folder, str(PORT)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not create_bucket():
            if process.poll() is not None:
                sys.exit(f"SeaweedFS did not start. Is `weed` on the PATH, and are ports {PORT} to {PORT + 7} free?")
            time.sleep(0.2)
        yield
    finally:
        process.kill()
        process.wait()


def create_bucket() -> bool:
    request = urllib.request.Request(f"http://127.0.0.1:{PORT + 2}/buckets/bench/", method="POST")
    try:
        socket.create_connection(("127.0.0.1", PORT)).close()
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    except (urllib.error.URLError, ConnectionError):
        return False
    return True


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else __doc__)
