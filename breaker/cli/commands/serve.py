"""Run the server: the agent API, the operator API, the console and, without Redis, the background jobs.

It migrates the database first. The first start also creates the user `admin` and a fleet, and prints
their password and token once. Behind a proxy or on another host name, set BREAKER_URL.
"""

import argparse
import os
from collections.abc import Callable
from contextlib import ExitStack

from django.conf import settings

from breaker import environment
from breaker.cli import database, demo, presence, safeguards, webserver, welcome

DEFAULT_PORT = 8000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 for every interface (default 127.0.0.1)")
    parser.add_argument(
        "--port", type=_between(0, 65_535), default=DEFAULT_PORT, help="0 for any free port (default 8000)"
    )
    parser.add_argument("--workers", type=_between(1, 64), default=1, help="server processes (default 1)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--demo", action="store_true", help="serve throwaway data, with agents that misbehave")
    mode.add_argument("--no-setup", action="store_true", help="create no first user, and print no secrets")


def run(args: argparse.Namespace) -> None:
    address, port = webserver.find_address(args.host, args.port)
    local_url = environment.origin("http", webserver.reachable(address), port)
    os.environ["_BREAKER_SERVED_URL"] = environment.origin("http", args.host, port)
    os.environ["_BREAKER_LOCAL_URL"] = local_url

    with ExitStack() as stack:
        if args.demo:
            stack.enter_context(demo.throwaway_home())
        stack.enter_context(presence.running())
        with database.opened():
            from breaker.jobs.health import expect_jobs
            from breaker.store import disk, trusted_time
            from breaker.store.accounts import second_factors

            safeguards.refuse_mismatch()
            second_factors.encrypt_stored()  # those of release 1.0, now that the key is known to be right
            expect_jobs()
            trusted_time.advance()
            disk.keep_reserve()
            # Once more: migrating took a while, and the first start's password must not go unprinted.
            webserver.find_address(address, port)
            first_start = None if args.no_setup else welcome.set_up()

        def announce() -> None:
            (settings.BREAKER_HOME / "served.url").write_text(local_url)  # for drills in other processes
            welcome.announce(local_url, first_start)
            if args.demo:
                stack.enter_context(demo.agents(local_url))

        webserver.WebServer(address, port, args.workers, on_listening=announce).run()


def _between(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}")
        return int(text)

    return parse
