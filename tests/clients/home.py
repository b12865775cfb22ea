"""A scratch home with one project, in which clients and annals run with a cleared environment."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from clients import OPENCODE, URL, Client
from dialects import Call, Json
from model import Model

PATIENCE_SECONDS = 300


class Home:
    def __init__(self, scratch: Path, annals: Path, programs: Path, model: Model) -> None:
        self.model = model
        self.path = scratch / "home"
        self.project = self.path / "my shop"
        temporary, own_programs = scratch / "tmp", scratch / "bin"
        for folder in (self.project, temporary, own_programs):
            folder.mkdir(mode=0o700, parents=True)
        (own_programs / "annals").symlink_to(annals)
        self.variables = {
            "HOME": str(self.path),
            "PATH": f"{own_programs}:{programs}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "DO_NOT_TRACK": "1",
            **dict.fromkeys(["TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"], str(temporary)),
        }
        self.run("git init --quiet .")

    def set_up(self, client: Client) -> None:
        for name, content in client.files.items():
            self.add(name, content)

    def add(self, name: str, content: str | Json) -> None:
        """Appends text to a file, or adds keys to its JSON."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        old = path.read_text() if path.exists() else ""
        new = old + content if isinstance(content, str) else json.dumps(json.loads(old or "{}") | content, indent=2)
        path.write_text(new.replace(URL, self.model.url))

    def annals(self, *arguments: str) -> Json:
        result: Json = json.loads(self.run(shlex.join(["annals", *arguments, "--json"])))
        return result

    def start(self, client: Client, prompt: str, *script: str | Call) -> list[str]:
        """Plays the first turn of a new session, and gives the requests that the model got."""
        return self.turn(client, f"cd {shlex.quote(str(self.project))} && {client.program} ", prompt, script)

    def resume(self, client: Client, conversation: str, prompt: str, *script: str | Call) -> list[str]:
        """Plays a turn through the command that `annals resume` prints, and gives the requests."""
        command = self.run(f"annals resume {conversation} --in {client.source}").strip()
        return self.turn(client, command, prompt, script)

    def turn(self, client: Client, command: str, prompt: str, script: tuple[str | Call, ...]) -> list[str]:
        command = command.replace(f"&& {client.program} ", f"&& {client.program} {client.subcommand} ")
        earlier = len(self.model.requests)
        self.model.script.extend(script)
        # OpenCode would put an argument that has spaces in quotation marks.
        words = prompt.split() if client.subcommand == OPENCODE.subcommand else [prompt]
        # Starting outside the project leaves it to the command to go there.
        output = self.run(f"cd && {command} {client.flags} {shlex.join(words)}", client)
        requests = self.model.requests[earlier:]
        if len(requests) != len(script):
            raise RuntimeError(f"`{command}` made {len(requests)} requests for {len(script)} answers:\n{output}")
        return requests

    def environment(self, client: Client | None) -> dict[str, str]:
        own = {name: value.replace(URL, self.model.url) for name, value in (client.variables if client else {}).items()}
        return self.variables | own

    @contextmanager
    def started(
        self, command: str, client: Client | None, stdout: IO[str], stderr: IO[str]
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a line of shell in the project while the block does, and then ends all that it started."""
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=self.project,
            env=self.environment(client),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def run(self, command: str, client: Client | None = None) -> str:
        """Runs a line of shell in the project, and gives its stdout. Whatever it leaves running is ended."""
        # Files, since a pipe would stay open as long as any process that the client left behind.
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            with self.started(command, client, stdout, stderr) as process, suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE_SECONDS)
            stdout.seek(0)
            stderr.seek(0)
            if status := process.returncode:
                raise RuntimeError(f"`{command}` ended with {status}:\n{stdout.read()[-2000:]}{stderr.read()[-2000:]}")
            return stdout.read()
