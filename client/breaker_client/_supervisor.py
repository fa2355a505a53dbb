"""Runs a command as one action, and ends it with its descendants when the agent is killed.

Exit status: the command's own; 123 if Breaker refused or stopped it, or its run was stopped when it ended;
124 if its time ran out; 125 for a mistake in the set-up; 126 or 127 if it could not be started.
"""

import argparse
import math
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from breaker_client import _stop_file
from breaker_client._action import Action
from breaker_client._arguments import MISUSED, Parser, seconds, status_of_failed_start
from breaker_client._client import Breaker
from breaker_client._errors import BreakerError, Capped, Stopped, TimedOut, from_answer, with_link
from breaker_client._fields import MAX_TTL_SECONDS
from breaker_client._kills import POLL_SECONDS
from breaker_client._process_tree import ProcessTree
from breaker_client._transport import backoff

STOPPED, TIMED_OUT = 123, 124

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)

_REAP_SECONDS = 1

Event = Stopped | TimedOut | signal.Signals


def main(argv: Sequence[str] | None = None) -> int:
    options = _parse(argv)
    try:
        breaker = Breaker(
            options.agent,
            patience=options.patience,
            fail_open=options.fail_open,
            hold_patience=options.hold_patience,
        )
        run_id = breaker.run(options.run).id
        name = Path(options.command[0]).name or "command"
        # No arguments are sent: a command line often holds secrets.
        with (
            breaker.action(name, run=run_id, ttl=MAX_TTL_SECONDS) as action,
            tempfile.TemporaryDirectory(prefix="breaker-run-", ignore_cleanup_errors=True) as folder,
        ):
            subjects = {"agent": breaker.agent, "run": run_id, "action": name}
            return _supervise(breaker, action, subjects, options, Path(folder, "stops"))
    except (Stopped, Capped) as refusal:
        return _fail(STOPPED, with_link(refusal))
    except TimedOut as error:
        return _fail(TIMED_OUT, error)
    except BreakerError as error:
        return _fail(MISUSED, error)
    except OSError as error:
        return _fail(status_of_failed_start(error), error)
    except KeyboardInterrupt:  # While it was asking. Later, the signal goes to the command.
        return 128 + signal.SIGINT


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser("breaker-run", __doc__, misuse_status=MISUSED)
    add = parser.add_argument
    add("--agent", help="default: $BREAKER_AGENT")
    add("--run", help="the run's id (default: $BREAKER_RUN, or a new one)")
    add("--timeout", type=seconds, help="wall-clock limit, such as 90, 15m or 2h")
    add("--grace", type=seconds, default=5, help="time between SIGTERM and SIGKILL (default: 5s)")
    add("--stop-on-trip", action="store_true", help="also end the command when a breaker opens")
    add("--patience", type=seconds, default=30, help="how long the server may be away (default: 30s)")
    add("--hold-patience", type=seconds, default=3_600, help="how long to wait for approval (default: 1h)")
    add("--fail-open", action="store_true", help="start and keep running without the server")
    return parser.parse_with_command(
        argv,
        about="the command and its arguments",
        missing="name the command to run, as in: breaker-run --agent nightly -- node agent.js",
    )


def _supervise(
    breaker: Breaker,
    action: Action,
    subjects: Mapping[str, str],
    options: argparse.Namespace,
    stop_file: Path,
) -> int:
    events: SimpleQueue[Event] = SimpleQueue()  # Its `put` is safe in a signal handler.
    # An ignored signal stays ignored, as nohup has arranged.
    handled = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
    for number in (*handled, signal.SIGCHLD):
        signal.signal(number, lambda received, _: events.put(signal.Signals(received)))
    variables = {"BREAKER_AGENT": subjects["agent"], "BREAKER_RUN": subjects["run"]}
    tree = ProcessTree(options.command, os.environ | variables | {_stop_file.VARIABLE: str(stop_file)})
    ending = None
    try:
        threading.Thread(
            target=lambda: events.put(_await_stop(breaker, subjects, options)), daemon=True
        ).start()
        ending = _await_ending(tree, events, subjects["action"], options.timeout)
    finally:
        # Also after a normal exit: whatever the command left behind would run unsupervised.
        if not tree.end(ending if isinstance(ending, signal.Signals) else signal.SIGTERM, options.grace):
            print("breaker-run: some of the command's processes could not be ended", file=sys.stderr)
    for number in handled:
        signal.signal(number, signal.SIG_DFL)
    if isinstance(ending, BaseException):
        raise ending
    returncode = tree.poll()
    if ending is not None:
        action.outcome = "cancelled"
    else:
        action.error = f"exit status {returncode}" if returncode else None
        if stop := _final_stop(breaker, subjects, options, _stop_file.latest(stop_file), probe=action.probe):
            raise stop
    if returncode is None:
        return 128 + signal.SIGKILL
    return returncode if returncode >= 0 else 128 - returncode


def _await_ending(
    tree: ProcessTree, events: SimpleQueue[Event], name: str, timeout: float | None
) -> Event | None:
    """Why the command must be ended, or None once it has exited by itself."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while tree.poll() is None:
        if (left := deadline - time.monotonic()) <= 0:
            return TimedOut(f"{name} took longer than {timeout:g} s")
        with suppress(Empty):
            if (event := events.get(timeout=min(left, _REAP_SECONDS))) != signal.SIGCHLD:
                return event
    return None


def _await_stop(breaker: Breaker, subjects: Mapping[str, str], options: argparse.Namespace) -> Stopped:
    # A probe with no slots left is not a reason to end the command that it let through.
    ignored = ("half_open",) if options.stop_on_trip else ("half_open", "open")
    polls = _poll_stops(breaker, subjects, options)
    return next(stop for stops in polls for stop in stops if stop.reason not in ignored)


def _final_stop(
    breaker: Breaker,
    subjects: Mapping[str, str],
    options: argparse.Namespace,
    from_hook: Stopped | None,
    *,
    probe: bool,
) -> Stopped | None:
    """What stops the run now. Many agents exit with 0 when they are refused, which would pass a CI job."""
    queries = [subjects]
    if from_hook:
        if from_hook.subject is None:  # The hook got no decision, or failed.
            return from_hook
        kind, _, name = from_hook.subject.partition(":")
        queries += [{**subjects, kind: name}] if name else []
    stops = (stop for query in queries for stop in next(_poll_stops(breaker, query, options)))
    return next((stop for stop in stops if from_hook or not (probe and stop.reason == "half_open")), None)


def _poll_stops(
    breaker: Breaker, subjects: Mapping[str, str], options: argparse.Namespace
) -> Iterator[list[Stopped]]:
    """The stops on `subjects`, now and after each change. A server that stays away counts as one."""
    # Short enough polls that a server which has gone silent is noticed within the patience.
    wait = max(1, min(POLL_SECONDS, int(options.patience / 3)))
    query, pauses, away_since = dict(subjects), backoff(1), math.inf
    while True:
        answer = breaker._connection.transport.status(query, wait + 5)
        if answer.status == 200 and "version" in answer.body:
            yield [from_answer(Stopped, refusal) for refusal in answer.body.get("stops", ())]
            query |= {"version": answer.body["version"], "wait": str(wait)}
            away_since = math.inf
            continue
        away_since = min(away_since, time.monotonic())
        if answer.status in (401, 403):
            yield [Stopped("unauthorized", f"Breaker no longer accepts the token: {answer.detail}")]
        elif options.fail_open:
            yield []
        elif time.monotonic() - away_since >= options.patience:
            yield [Stopped("unreachable", f"Breaker at {breaker.url} cannot be reached: {answer.detail}")]
        time.sleep(next(pauses))


def _fail(status: int, why: object) -> int:
    print(f"breaker-run: {why}", file=sys.stderr)
    return status
