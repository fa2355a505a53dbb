"""A scripted model provider on loopback, which speaks every wire format that the proxy knows."""

import json
import select
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import wire_formats
from tests.support.wire_formats import Call

__all__ = ["Call", "Provider", "Say"]


@dataclass
class Say:
    """One answer of the model's, and how it goes wrong."""

    text: str = "Hello there."
    calls: list[Call] = field(default_factory=list)
    input: int = 100  # tokens
    output: int = 20
    status: int = 200
    body: object = None  # JSON or bytes, in place of the format's own
    headers: dict[str, str] = field(default_factory=dict)
    stall: threading.Event | None = None  # Waits for it: after a stream's text, or else before the headers.
    ending: str | None = None  # after the tool calls of a stream: "error", "early" or "cut"


@dataclass
class Received:
    method: str
    path: str
    headers: dict[str, str]
    raw: bytes
    hung_up: bool = False

    @property
    def json(self):
        return json.loads(self.raw)


class Provider(ThreadingHTTPServer):
    """Each request takes the next answer of `script`, whose last one repeats. `received` lists them."""

    request_queue_size = 128

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = list(script) or [Say()]
        self.received = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def will(self, *script):
        self.script = list(script)

    def take(self, request):
        with self._lock:
            self.received.append(request)
            return self.script.pop(0) if len(self.script) > 1 else self.script[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.received = Received(self.command, self.path, headers, raw)
        say = self.server.take(self.received)
        answer = wire_formats.answer_to(self.received, say)
        if answer and answer.streams and say.status == 200 and say.body is None:
            return self.stream(answer, say)
        self.stall(say)
        body = say.body
        if body is None:
            body = answer.whole() if answer and say.status == 200 else {}
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(say, {"Content-Type": "application/json", "Content-Length": str(len(body))})
        return self.wfile.write(body)

    do_GET = do_DELETE = do_POST  # noqa: N815 - http.server chose the names

    def stream(self, answer, say):
        self.begin(say, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self.send_events(answer, answer.opening())
        self.stall(say)
        self.send_events(answer, answer.calling())
        if say.ending == "cut":
            self.close_connection = True
            return
        self.send_events(answer, {None: answer.closing(), "error": [answer.failure], "early": []}[say.ending])
        self.wfile.write(b"0\r\n\r\n")

    def begin(self, say, headers):
        self.send_response(say.status)
        for name, value in (headers | say.headers).items():
            self.send_header(name, value)
        self.end_headers()

    def send_events(self, answer, events):
        for event in map(answer.frame, events):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def stall(self, say):
        while say.stall and not say.stall.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                self.received.hung_up = True
                raise ConnectionError

    def log_message(self, *_):
        pass
