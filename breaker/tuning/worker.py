"""The process in which a backtest runs. It reads an Order on stdin, and needs no database."""

import os
import sys
from contextlib import closing
from dataclasses import replace

import msgspec

from breaker.engine.parsing import parse_policy
from breaker.store import codec
from breaker.tuning.lines import from_actions
from breaker.tuning.replay import Replay, Summary
from breaker.tuning.scratch import Scratch
from breaker.tuning.spreads import Collector, Spreads


class Order(msgspec.Struct):
    policy: str
    actions: list[str]  # in their stored form, oldest first
    is_complete: bool  # false if older actions were left out
    measure: bool  # let every rule only warn, and take its readings


class Findings(msgspec.Struct):
    summary: Summary
    spreads: Spreads
    is_complete: bool


def work(order: Order) -> Findings:
    policy = parse_policy(order.policy)
    with closing(Scratch()) as scratch:
        scratch.keep(from_actions(map(codec.ACTION.load, order.actions)))
        replay = Replay(replace(policy, mode="observe") if order.measure else policy, scratch)
        collector = Collector(replay)
        for line in scratch.in_order():
            action, _ = replay.feed(line)
            if order.measure:
                collector.note(action)
    return Findings(replay.summary, collector.spreads(), order.is_complete)


if __name__ == "__main__":
    os.nice(5)
    findings = work(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Order))
    sys.stdout.buffer.write(msgspec.msgpack.encode(findings))
