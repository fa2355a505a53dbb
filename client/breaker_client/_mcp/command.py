"""Runs a stdio MCP server, and asks Breaker before each of its tool calls. All else passes unchanged.

Needs BREAKER_URL and BREAKER_TOKEN, which an MCP client passes on only if its settings name them.
Exit status: the server's own; 125 for a mistake in the set-up; 126 or 127 if it could not be started.
"""

import argparse
import asyncio
import os
import signal
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from breaker_client._action import Action
from breaker_client._arguments import MISUSED, Parser, seconds, status_of_failed_start
from breaker_client._client import Breaker
from breaker_client._errors import BreakerError
from breaker_client._mcp import messages
from breaker_client._mcp.relay import Relay, Write

LONGEST_LINE_BYTES = 32 * 1024 * 1024
TOO_LONG = "A message may be 32 MiB at most."
TTL_SECONDS = 1_800
HOLD_PATIENCE_SECONDS = 240  # Claude Code and Codex give a call up after five minutes.


def main(argv: Sequence[str] | None = None) -> int:
    options = _parse(argv)
    try:
        breaker = Breaker(
            options.agent or os.environ.get("BREAKER_AGENT") or options.name,
            digests_only=options.digests_only,
            patience=options.patience,
            hold_patience=options.hold_patience,
            fail_open=options.fail_open,
        )
        status = asyncio.run(_serve(breaker, options))
    except BreakerError as error:
        return _fail(MISUSED, error)
    except OSError as error:
        return _fail(status_of_failed_start(error), error)
    breaker.flush(options.patience)
    return status if status >= 0 else 128 - status


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser("breaker-mcp", __doc__, misuse_status=MISUSED)
    add = parser.add_argument
    add("--agent", help="default: $BREAKER_AGENT, or the name")
    add("--name", help="the server's name, which is each call's target (default: the command's)")
    add("--run", help="the run's id (default: $BREAKER_RUN, or a new one)")
    add("--digests-only", action="store_true", help="send no arguments or results")
    add("--patience", type=seconds, default=10, help="how long to keep trying (default: 10s)")
    add(
        "--hold-patience",
        type=seconds,
        default=HOLD_PATIENCE_SECONDS,
        help="how long to wait for approval (default: 4m)",
    )
    add("--fail-open", action="store_true", help="let tools run when Breaker is away")
    options = parser.parse_with_command(
        argv,
        about="the server's command and its arguments",
        missing="name the server's command, as in: breaker-mcp --name shop -- python shop.py",
    )
    options.name = options.name or Path(options.command[0]).name or "mcp"
    return options


async def _serve(breaker: Breaker, options: argparse.Namespace) -> int:
    loop, run_id = asyncio.get_running_loop(), breaker.run(options.run).id
    server = await asyncio.create_subprocess_exec(
        *options.command,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name != "BREAKER_TOKEN"},
        limit=LONGEST_LINE_BYTES,
    )
    assert server.stdin
    assert server.stdout
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, _pass_on, server, number)

    def begin(call: messages.ToolCall) -> Action:
        return breaker.action(
            call.name, target=options.name, args=call.arguments, run=run_id, ttl=TTL_SECONDS
        )

    with ThreadPoolExecutor(1, "breaker-mcp-stdout") as stdout:
        to_client = partial(_write_stdout, stdout)
        relay = Relay(begin, to_client, partial(_write_pipe, server.stdin))
        reading = partial(_read_stdin, loop, relay, to_client, server.stdin)
        threading.Thread(target=reading, name="breaker-mcp-stdin", daemon=True).start()
        try:
            while line := await server.stdout.readline():
                await relay.from_server(line)
            why = "The MCP server has exited."
        except ValueError:
            why = f"The MCP server was ended. {TOO_LONG}"
            _fail(1, why)
            server.kill()
            await server.stdout.read()
        await relay.server_left(why)
    server.stdin.close()
    return await server.wait()


def _read_stdin(
    loop: asyncio.AbstractEventLoop, relay: Relay, to_client: Write, server_input: asyncio.StreamWriter
) -> None:
    """On a thread, since stdin may be a file, which an event loop cannot watch."""

    async def take(line: bytes) -> None:
        if len(line) > LONGEST_LINE_BYTES:
            await to_client(messages.encode(messages.error(None, messages.INVALID_REQUEST, TOO_LONG)))
        elif line.strip():
            await relay.from_client(line)

    # Not sys.stdin, whose lock Python needs when it exits. The errors mean that the loop has ended.
    with open(0, "rb", closefd=False) as stdin, suppress(RuntimeError, CancelledError):
        while line := stdin.readline(LONGEST_LINE_BYTES + 1):
            asyncio.run_coroutine_threadsafe(take(line), loop).result()
            while line and not line.endswith(b"\n"):  # the rest of one that was too long
                line = stdin.readline(LONGEST_LINE_BYTES)
        loop.call_soon_threadsafe(relay.client_left)
        loop.call_soon_threadsafe(server_input.close)


async def _write_stdout(thread: ThreadPoolExecutor, line: bytes) -> None:
    """On a thread, so that a client which stops reading holds up no kill."""

    def write() -> None:
        with suppress(ConnectionError), open(1, "wb", closefd=False) as stdout:
            stdout.write(line)

    await asyncio.wrap_future(thread.submit(write))


async def _write_pipe(pipe: asyncio.StreamWriter, line: bytes) -> None:
    if not pipe.is_closing():
        pipe.write(line)
        with suppress(ConnectionError):  # The server has gone, which the end of its output tells.
            await pipe.drain()


def _pass_on(server: asyncio.subprocess.Process, number: int) -> None:
    with suppress(ProcessLookupError):
        server.send_signal(number)


def _fail(status: int, why: object) -> int:
    print(f"breaker-mcp: {why}", file=sys.stderr)
    return status
