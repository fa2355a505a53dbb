import json
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlencode


class Reply:
    """An HTTP answer. Fields of a JSON body read as `reply.reason` or `reply["reason"]`."""

    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.text = response.read().decode(errors="replace")
        is_json = self.headers.get_content_type().endswith(("/json", "+json"))
        self.json = json.loads(self.text) if is_json and self.text else None

    def __getitem__(self, field):
        assert self.json and field in self.json, f"no {field!r} in {self}"
        return self.json[field]

    def __getattr__(self, field):
        if not (self.json and field in self.json):
            raise AttributeError(f"no {field!r} in {self}")
        return self.json[field]

    def __repr__(self):
        return f"<{self.status} {self.text[:500]}>"

    def expect(self, *statuses):
        assert self.status in statuses, f"{self} is not {statuses}"
        return self


def request(port, method, path, body=None, *, token=None, headers=None, query=None):
    """One request to a local port. `body` is sent as JSON, unless it is bytes."""
    sent = {"Content-Type": "application/json"}
    if token:
        sent["Authorization"] = f"Bearer {token}"
    if query:
        path += "?" + urlencode(query)
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body, default=str).encode()
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        with suppress(BrokenPipeError):  # The server may refuse a body before it has all been sent.
            connection.request(method, path, body, sent | (headers or {}))
        return Reply(connection.getresponse())
