"""A client's terminal interface, for what it does nowhere else."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from typing import Self

from clients import Client
from home import Home

PATIENCE_SECONDS = 60
CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\s")


class Terminal:
    def __init__(self, home: Home, client: Client, command: str) -> None:
        self.keyboard, screen = pty.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 60, 160, 0, 0))
        self.drawn = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "sh", "-c", command],
            cwd=home.project,
            env=home.environment(client) | {"TERM": "xterm-256color"},
            stdin=screen,
            stdout=screen,
            stderr=screen,
        )
        os.close(screen)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.keyboard)

    def expect(self, words: str) -> None:
        """Waits until the words are drawn. Spaces do not count, since a move of the cursor may stand for one."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while CONTROL.sub("", words) not in (text := CONTROL.sub("", self.drawn.decode(errors="replace"))):
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise RuntimeError(f"{words!r} was not drawn, only:\n{text[-2000:]}")
            self.watch(0.2)
        self.drawn = b""

    def press(self, *keys: str) -> None:
        """Pauses around each, since keys that come at once are taken for a paste."""
        for key in keys:
            self.watch(1)
            os.write(self.keyboard, key.encode())
        self.watch(1)

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        with suppress(OSError):  # The client has ended.
            while (left := end - time.monotonic()) > 0 and select.select([self.keyboard], [], [], left)[0]:
                self.drawn += os.read(self.keyboard, 1 << 16)
