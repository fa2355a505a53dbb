"""Receivers of notifications, on loopback."""

import json
import socketserver
import threading
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Running:
    daemon_threads = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Inbox(_Running, ThreadingHTTPServer):
    """Answers `status`, a number or a function of the request. While `answering` is clear, it hangs.

    `attempts` holds every request, and `received` those that it accepted.
    """

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Http)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/hook"
        self.status, self.answer, self.answer_headers = 200, b"ok", {}
        self.attempts, self.received = [], []
        self.answering = threading.Event()
        self.answering.set()

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()

    def handle_error(self, *_):
        """A sender that has given up is no news."""

    def events(self):
        return [(one.json["type"], one.json["data"]["subject"]) for one in self.received]


class _Http(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox = self.server
        request = Request(self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
        inbox.attempts.append(request)
        inbox.answering.wait()
        status = inbox.status(request) if callable(inbox.status) else inbox.status
        if status < 300:
            inbox.received.append(request)
        self.send_response(status)
        for name, value in {"Content-Length": len(inbox.answer), **inbox.answer_headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(inbox.answer)

    def log_message(self, *_):
        pass


class Mailbox(_Running, socketserver.ThreadingTCPServer):
    """Just enough SMTP to take a message."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.received = []


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"QUIT"):
                self.wfile.write(b"221 bye\r\n")
                return
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(one.removeprefix(b".") for one in iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(message_from_bytes(text, policy=policy.default))
            self.wfile.write(b"250 ok\r\n")
