"""Runs a command as one action, and ends its whole process group when the agent is killed.

Exit status: the command's own; 123 if Breaker refused or stopped it; 124 if its time ran out;
125 for a mistake in the set-up; 126 or 127 if it could not be started.
"""

import argparse
import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue

from breaker_client._action import Action
from breaker_client._arguments import Parser, seconds
from breaker_client._client import Breaker
from breaker_client._errors import BreakerError, Capped, Stopped, TimedOut, from_answer
from breaker_client._fields import MAX_TTL_SECONDS
from breaker_client._kills import POLL_SECONDS
from breaker_client._transport import backoff

STOPPED, TIMED_OUT, MISUSED, NOT_EXECUTABLE, NOT_FOUND = 123, 124, 125, 126, 127

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)

# Why the wait ended: a stop, a signal for the supervisor, or None when the command exited.
Ending = BaseException | signal.Signals | None


def main(argv: Sequence[str] | None = None) -> int:
    options = _parse(argv)
    try:
        breaker = Breaker(options.agent, patience=options.patience, fail_open=options.fail_open)
        run_id = breaker.run(options.run).id
        name = Path(options.command[0]).name or "command"
        # No arguments are sent: a command line often holds secrets.
        with breaker.action(name, run=run_id, ttl=MAX_TTL_SECONDS) as action:
            subjects = {"agent": breaker.agent, "run": run_id, "action": name}
            return _supervise(breaker, action, subjects, options)
    except (Stopped, Capped) as refusal:
        return _fail(STOPPED, f"{refusal.detail} {refusal.url or ''}".strip())
    except TimedOut as error:
        return _fail(TIMED_OUT, error)
    except BreakerError as error:
        return _fail(MISUSED, error)
    except OSError as error:
        return _fail(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE, error)
    except KeyboardInterrupt:  # While it was asking. Later, the signal goes to the command.
        return 128 + signal.SIGINT


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser("breaker-run", __doc__, misuse_status=MISUSED)
    parser.usage = "%(prog)s [OPTIONS] [--] COMMAND ..."
    add = parser.add_argument
    add("--agent", help="default: $BREAKER_AGENT")
    add("--run", help="the run's id (default: $BREAKER_RUN, or a new one)")
    add("--timeout", type=seconds, help="wall-clock limit, such as 90, 15m or 2h")
    add("--grace", type=seconds, default=5, help="time between SIGTERM and SIGKILL (default: 5s)")
    add("--stop-on-trip", action="store_true", help="also end the command when a breaker opens")
    add("--patience", type=seconds, default=30, help="how long the server may be away (default: 30s)")
    add("--fail-open", action="store_true", help="start and keep running without the server")
    # All that follows the program is its own, even a `--timeout`.
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="the command and its arguments")
    options = parser.parse_args(argv)
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        parser.error("name the command to run, as in: breaker-run --agent nightly -- node agent.js")
    return options


def _supervise(
    breaker: Breaker, action: Action, subjects: Mapping[str, str], options: argparse.Namespace
) -> int:
    endings: SimpleQueue[Ending] = SimpleQueue()  # Its `put` is safe in a signal handler.
    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:  # Keep what nohup has arranged.
            signal.signal(number, lambda received, _: endings.put(signal.Signals(received)))
    environment = os.environ | {"BREAKER_AGENT": subjects["agent"], "BREAKER_RUN": subjects["run"]}
    process = subprocess.Popen(options.command, env=environment, start_new_session=True)

    def await_exit() -> None:
        process.wait()
        endings.put(None)

    ending: Ending = None
    try:
        threading.Thread(target=await_exit, daemon=True).start()
        watch = threading.Thread(
            target=lambda: endings.put(_await_stop(breaker, subjects, options)), daemon=True
        )
        watch.start()
        ending = endings.get(timeout=options.timeout)
    except Empty:
        ending = TimedOut(f"{subjects['action']} took longer than {options.timeout:g} s")
    finally:
        # Also after a normal exit: whatever the command left behind would run unsupervised.
        _end_group(process, ending if isinstance(ending, signal.Signals) else signal.SIGTERM, options.grace)
    if isinstance(ending, BaseException):
        raise ending
    if ending is not None:
        action.outcome = "cancelled"
    elif process.returncode:
        action.error = f"exit status {process.returncode}"
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _await_stop(breaker: Breaker, subjects: Mapping[str, str], options: argparse.Namespace) -> Stopped:
    # Short enough polls that a server which has gone silent is noticed within the patience.
    hold = max(1, min(POLL_SECONDS, int(options.patience / 3)))
    query, pauses, away_since = dict(subjects), backoff(1), math.inf
    while True:
        answer = breaker._connection.transport.status(query, hold + 5)
        if answer.status == 200 and "version" in answer.body:
            for stop in (from_answer(Stopped, refusal) for refusal in answer.body.get("stops", ())):
                # A probe with no slots left is not a reason to end the command that it let through.
                if stop.reason != "half_open" and (stop.reason != "open" or options.stop_on_trip):
                    return stop
            query |= {"version": answer.body["version"], "wait": str(hold)}
            away_since = math.inf
            continue
        if answer.status in (401, 403):
            return Stopped("unauthorized", f"Breaker no longer accepts the token: {answer.detail}")
        away_since = min(away_since, time.monotonic())
        if not options.fail_open and time.monotonic() - away_since >= options.patience:
            return Stopped("unreachable", f"Breaker at {breaker.url} cannot be reached: {answer.detail}")
        time.sleep(next(pauses))


def _end_group(process: subprocess.Popen[bytes], first: signal.Signals, grace_seconds: float) -> None:
    deadline = time.monotonic() + grace_seconds
    with contextlib.suppress(ProcessLookupError, PermissionError):  # The group is gone.
        os.killpg(process.pid, first)
        while time.monotonic() < deadline:
            time.sleep(0.02)
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _fail(status: int, why: object) -> int:
    print(f"breaker-run: {why}", file=sys.stderr)
    return status
