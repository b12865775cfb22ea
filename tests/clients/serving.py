"""A client's own server, for what it does nowhere else."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clients import Client
from home import PATIENCE_SECONDS, Home


@contextmanager
def server(home: Home, client: Client, command: str, port: int) -> Iterator[None]:
    """Runs the command while the block does. Its output is kept beside the home."""
    with (home.path.parent / "server.log").open("w") as log, home.started(command, client, log, log) as process:
        wait_until(lambda: process.poll() is not None or listens(port))
        if process.poll() is not None:
            raise RuntimeError(f"`{command}` ended with {process.returncode}")
        yield


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.5)
