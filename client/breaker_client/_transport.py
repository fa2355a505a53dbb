"""HTTP to the Agent API. An answer is a value, never an exception."""

# Sockets import this on first use. A child forked while our threads did that would wait for it for ever.
import encodings.idna  # noqa: F401
import json
import random
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import httpx

_to_json = json.JSONEncoder(default=str, separators=(",", ":")).encode


@dataclass(frozen=True)
class Answer:
    status: int  # 0: nothing came back
    body: Mapping[str, Any] = field(default_factory=dict)
    retry_after: float | None = None
    sent: bool = True

    @property
    def detail(self) -> str:
        return str(self.body.get("detail") or f"HTTP {self.status}")


class Transport:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._client = httpx.Client(
            headers=self._headers,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
        )
        self._routes = {name: httpx.URL(f"{url}/api/v1/{name}") for name in ("permits", "reports", "status")}

    def post(self, route: str, body: bytes, timeout_seconds: float) -> Answer:
        return self._request(self._client, "POST", route, content=body, timeout=timeout_seconds)

    def ask_and_wait(self, body: bytes, seconds: int, timeout_seconds: float, until: Future[None]) -> Answer:
        """An ask that stays open while it is held. Its connection is cut as soon as `until` is done."""
        with ExitStack() as sockets:

            def trace(event: str, info: Mapping[str, Any]) -> None:
                if event.endswith(".connect_tcp.complete"):
                    # A duplicate, because TLS takes the original over.
                    own = sockets.enter_context(info["return_value"].get_extra_info("socket").dup())
                    until.add_done_callback(lambda _: _hang_up(own))

            options = {
                "params": {"wait": seconds},
                "timeout": timeout_seconds,
                "extensions": {"trace": trace},
            }
            return self._request(self._unpooled_client, "POST", "permits", content=body, **options)

    def status(self, query: Mapping[str, Any], timeout_seconds: float) -> Answer:
        return self._request(self._client, "GET", "status", params=query, timeout=timeout_seconds)

    @cached_property
    def _unpooled_client(self) -> httpx.Client:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        return httpx.Client(headers=self._headers | {"Connection": "close"}, limits=limits)

    def _request(self, client: httpx.Client, method: str, route: str, **options: Any) -> Answer:
        try:
            response = client.request(method, self._routes[route], **options)
        except (httpx.HTTPError, OSError) as error:
            sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            return Answer(0, {"detail": str(error) or type(error).__name__}, sent=sent)
        try:
            body = response.json()
        except ValueError:
            body = None
        retry_after = response.headers.get("Retry-After", "")
        return Answer(
            response.status_code,
            body if isinstance(body, dict) else {},
            float(retry_after) if retry_after.isdecimal() else None,
        )


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # The answer has come, and it is closed.
        connection.shutdown(socket.SHUT_RDWR)


def encode(fields: Mapping[str, Any]) -> bytes:
    """A request body. Decimals travel as strings, so money stays exact."""
    present = {key: value for key, value in fields.items() if value is not None}
    return _to_json(present).encode()


def backoff(longest_seconds: float) -> Iterator[float]:
    """Growing pauses with jitter, so that agents do not come back in step."""
    seconds = 0.05
    while True:
        yield seconds * random.uniform(0.5, 1)
        seconds = min(seconds * 2, longest_seconds)
