"""The process in which a backtest runs. It needs no database.

It reads lines of JSON: an Order, then a fleet's history. It writes lines of JSON: the share that
it has replayed, from time to time, and then its Findings.
"""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import msgspec

from breaker.engine.clock import Instant
from breaker.engine.parsing import parse_policy
from breaker.tuning.lines import from_stored
from breaker.tuning.replay import Replay, Summary
from breaker.tuning.scratch import Scratch
from breaker.tuning.spreads import Collector, Spreads

ACTIONS_BETWEEN_NEWS = 500


class Order(msgspec.Struct):
    policy: str
    measure: bool  # let every rule only warn, and take its readings
    start: Instant = 0  # earlier actions only fill the budgets


class Findings(msgspec.Struct, tag=True):
    summary: Summary
    spreads: Spreads
    is_complete: bool = True  # false if the oldest actions were left out
    at: Instant = 0  # when the history was read


def work(order: Order, actions: Iterable[str]) -> Iterator[float | Findings]:
    policy = parse_policy(order.policy)
    with closing(Scratch()) as scratch:
        count = scratch.keep(from_stored(actions))
        replay = Replay(replace(policy, mode="observe") if order.measure else policy, scratch, order.start)
        collector = Collector(replay, scratch)
        for done, line in enumerate(scratch.in_order()):
            if done % ACTIONS_BETWEEN_NEWS == 0:
                yield done / count
            if not (order.measure and line.was_refused):
                action, _ = replay.feed(line)
                if order.measure:
                    collector.note(action)
        yield Findings(replay.summary, collector.finish())


def main() -> None:
    os.nice(5)
    for number in (signal.SIGINT, signal.SIGPIPE):  # end with the server, and without a traceback
        signal.signal(number, signal.SIG_DFL)
    lines = (line.decode() for line in sys.stdin.buffer)
    for news in work(msgspec.json.decode(next(lines), type=Order), lines):
        sys.stdout.buffer.write(msgspec.json.encode(news) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
