"""A model server on loopback that answers from a script, and logs what it was sent and what it charged."""

import json
import threading
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from dialects import BY_PATH_END, Answer, Call, whole_chat


class Model(ThreadingHTTPServer):
    def __init__(self, log: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: deque[str | Call] = deque()
        self.asides: dict[str, str] = {}
        """The free answers to requests that come at no fixed point of the script, by words that only they hold."""
        self.requests: list[str] = []
        self.answers: list[Answer] = []
        self.log = log
        self.lock = threading.Lock()
        log.mkdir()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def usage(self) -> dict[str, int]:
        """The tokens of all answers so far, in the shape of annals' JSON."""
        return {
            "input": sum(answer.input for answer in self.answers),
            "cache_read": sum(answer.cached for answer in self.answers),
            "cache_write": 0,
            "output": sum(answer.output for answer in self.answers),
        }

    def answer(self, request: str) -> Answer | None:
        """The script's next step, or nothing if it has run out."""
        for words, text in self.asides.items():
            if words in request:
                return Answer(uuid.uuid4().hex, json.loads(request).get("model", ""), text, 0, 0, 0)
        with self.lock:
            self.requests.append(request)
            (self.log / f"{len(self.requests)}.json").write_text(request)
            if not self.script:
                return None
            # Doubling makes each sum tell which answers are in it.
            weight = 2 ** len(self.answers)
            model = json.loads(request).get("model", "")
            answer = Answer(uuid.uuid4().hex, model, self.script.popleft(), 100 * weight, 30 * weight, 7 * weight)
            self.answers.append(answer)
            return answer


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"])).decode()
        path = urlsplit(self.path).path
        dialect = next((dialect for end, dialect in BY_PATH_END.items() if path.endswith(end)), None)
        if dialect is None:
            return self.send_error(404)
        if (answer := self.server.answer(request)) is None:
            return self.send_error(400, "The script has run out")
        if path.endswith("/chat/completions") and not json.loads(request).get("stream"):
            return self.send("application/json", json.dumps(whole_chat(answer)))
        stream = ""
        for event in dialect(answer):
            stream += f"event: {event['type']}\n" if "type" in event else ""
            stream += f"data: {json.dumps(event)}\n\n"
        if path.endswith("/chat/completions"):
            stream += "data: [DONE]\n\n"
        self.send("text/event-stream", stream)

    def send(self, media_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("content-type", media_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
