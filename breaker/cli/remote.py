"""Runs a command against a server's operator API, in place of a local database."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, quote, urlsplit

from breaker import environment
from breaker.cli import CommandError, say

if TYPE_CHECKING:
    from requests import Response

CONNECT_SECONDS = 10
ANSWER_SECONDS = 120  # a new budget reads the fleet's history first
PAGE_ROWS = 1_000


class Refused(CommandError):
    """The server's own error, with its status and its JSON."""

    def __init__(self, status: int, body: dict[str, Any]) -> None:
        super().__init__(body["detail"])
        self.status, self.body = status, body


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token

    def json(self, method: str, *route: object, body: Any = None, **query: object) -> Any:
        try:
            return self.request(method, *route, body=body, **query).json()
        except ValueError:
            raise CommandError(f"{self.url} did not answer as Breaker does. Check the address.") from None

    def all_pages(self, *route: object, **query: object) -> list[Any]:
        """A whole list. Only the cursor is taken from `next`, so that the token goes to no other address."""
        rows: list[Any] = []
        cursor = None
        while True:
            page = self.json("GET", *route, limit=PAGE_ROWS, cursor=cursor, **query)
            rows += page["results"]
            if not page["next"]:
                return rows
            [cursor] = parse_qs(urlsplit(page["next"]).query)["cursor"]

    def request(self, method: str, *route: object, body: Any = None, **query: object) -> "Response":
        """`route` is the segments after /api/v1/. A parameter that is None is left out."""
        import requests  # here, since a local `breaker kill` must not wait for it

        names = [str(segment).strip() for segment in route]
        if not all(name.strip(".") for name in names):  # such as an unset shell variable
            raise CommandError("A name is empty.")
        path = "/".join(quote(name, safe="", errors="replace") for name in names)
        try:
            response = requests.request(
                method,
                f"{self.url}/api/v1/{path}",
                params={name: str(value) for name, value in query.items() if value is not None},
                json=body,
                auth=self._authorize,
                timeout=(CONNECT_SECONDS, ANSWER_SECONDS),
                allow_redirects=False,  # one would turn a POST into a GET, which looks like success
            )
        except requests.RequestException as error:
            raise CommandError(f"No answer from {self.url}: {_first_cause(error)}") from error
        if response.status_code >= 300:
            raise self._failure(response)
        return response

    def _authorize(self, request: Any) -> Any:
        """Given as `auth`, because requests would replace a plain header with a login from ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _failure(self, response: "Response") -> CommandError:
        try:
            return Refused(response.status_code, response.json())
        except (ValueError, LookupError, TypeError):
            moved = f", and points to {response.headers['Location']}" if response.is_redirect else ""
            return CommandError(f"{self.url} answered {response.status_code}{moved}. Check the address.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="work against this server, with the personal token in BREAKER_TOKEN")


def server_for(args: argparse.Namespace) -> Server | None:
    """The server that the command is meant for, or None for the local database."""
    if args.url is not None:
        return Server(environment.parse_address(args.url, "--url"), _token())
    names_server = environment.text("BREAKER_URL") and environment.text("BREAKER_TOKEN").startswith("bkp_")
    if _has_local_database():
        if names_server:
            say("Warning: this uses the local database. To reach the server at BREAKER_URL, give --url.")
    elif names_server:
        return Server(environment.address("BREAKER_URL"), _token())
    else:  # not an error, since a server may be given its policy before its first start
        say(
            "Warning: this uses a new, local database. "
            "To reach a server, give --url, and put a personal token in BREAKER_TOKEN."
        )
    return None


def _token() -> str:
    token = environment.text("BREAKER_TOKEN")
    if not (token.startswith("bkp_") and token.isascii() and token.isprintable()):
        raise CommandError("Put a personal token in BREAKER_TOKEN. Those start with bkp_.")
    return token


def _has_local_database() -> bool:
    folder = Path(environment.text("BREAKER_HOME", "~/.breaker")).expanduser()
    return bool(environment.text("BREAKER_DATABASE_URL")) or (folder / "breaker.sqlite3").exists()


def _first_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
