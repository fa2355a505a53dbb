"""Run past reports through the engine, and show what would have tripped. Nothing is stored.

FILE holds one report a line (JSON Lines), each with "at", in any order. It needs no database.
"""

import argparse
import json
import os
from collections.abc import Iterator
from contextlib import closing

import msgspec

from breaker.cli import CommandError, database, files, print_table, say
from breaker.cli.progress import tracked
from breaker.engine import clock
from breaker.engine.parsing import parse_policy, starter_text
from breaker.engine.policy.model import Policy
from breaker.engine.quantities import Unit
from breaker.tuning.lines import FileLines, from_stored
from breaker.tuning.replay import Opening, Replay, Summary, Work, budgets_start
from breaker.tuning.scratch import Scratch

DEFAULT_DAYS = 7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", metavar="FILE", nargs="?", help="reports as JSON Lines, or - for stdin")
    source.add_argument("--fleet", help="replay this fleet's history instead of a file")
    parser.add_argument("--days", type=int, help=f"with --fleet: how far back (default {DEFAULT_DAYS})")
    parser.add_argument("--policy", metavar="FILE", help="default: the fleet's own, or else the starter")
    parser.add_argument("--json", action="store_true", help="print every trip and the totals as JSON")


def run(args: argparse.Namespace) -> None:
    if args.days is not None and args.fleet is None:
        raise CommandError("--days goes with --fleet. A file is replayed whole.")
    if args.days is not None and args.days < 1:
        raise CommandError("--days must be at least 1.")
    if args.file == args.policy == "-":
        raise CommandError("Only one of FILE and --policy can come from stdin.")
    policy = None if args.policy is None else parse_policy(files.read_policy(args.policy), args.policy)
    with closing(Scratch()) as scratch:
        if args.fleet is not None:
            count, replay = _read_fleet(scratch, args.fleet, args.days or DEFAULT_DAYS, policy)
        else:
            count = _read_file(scratch, args.file)
            replay = Replay(policy or parse_policy(starter_text()), scratch)
        if replay.policy.mode == "observe":
            say("This policy's mode is observe, so its rules warn where they would otherwise trip.")
        lines = tracked(scratch.in_order(), "Replaying", lambda done: done / count)
        openings = (opening for line in lines for opening in replay.feed(line)[1])
        if args.json:
            _print_json(openings, replay.summary)
        else:
            _print_summary(sum(1 for _ in openings), replay.summary)


def _read_file(scratch: Scratch, name: str) -> int:
    with files.opened(name) as file:
        size = os.fstat(file.fileno()).st_size
        lines = FileLines(file, name)
        count = scratch.keep(tracked(lines, "Reading", (lambda _: lines.characters / size) if size else None))
    if count < lines.reports:
        say(f"Left out {_count(lines.reports - count, 'line')} with the id of an earlier one.")
    if lines.settlements:
        say(f"Left out {_count(lines.settlements, 'line')} with an id but no agent and action.")
    return count


def _read_fleet(scratch: Scratch, name: str, days: int, draft: Policy | None) -> tuple[int, Replay]:
    with database.opened():
        from breaker.store import fleets
        from breaker.tuning.history import History

        fleet = fleets.get(name)
        policy, start = draft or fleets.policy_of(fleet), max(clock.now() - days * clock.DAY, 0)
        history = History(fleet, budgets_start(policy, start))
        return scratch.keep(tracked(from_stored(history), "Reading")), Replay(policy, scratch, start)


def _print_json(openings: Iterator[Opening], summary: Summary) -> None:
    """Trips are printed as they come, since there may be more than fit in memory."""
    print('{"trips": [', end="")
    for index, one in enumerate(openings):
        trip = {"subject": one.subject, "rule": one.rule, "line": one.line}
        more = {"at": clock.rfc3339(one.at), "detail": one.detail}
        print("," if index else "", json.dumps(trip | more), sep="\n", end="")
    totals = {"total": summary.total, "saved": summary.saved, "rules": summary.rules}
    print("\n], " + json.dumps(msgspec.to_builtins(totals)).removeprefix("{"))


def _print_summary(trips: int, summary: Summary) -> None:
    if not summary.first_at:
        print("There was nothing to replay.")
        return
    print(f"Replayed {_work(summary.total)}, from {_time(summary.first_at)} to {_time(summary.last_at)} UTC.")
    if summary.refused_asks:
        print(f"Also replayed {_count(summary.refused_asks, 'ask')} that a trip or a hold had refused.")
    if not summary.rules:
        print("Nothing would have tripped.")
        return
    print(f"{_count(trips, 'trip')}. Stopping would have saved {_work(summary.saved)}.\n")
    rows = [
        (name, f"{one.trips:,}", f"{one.warnings:,}", f"{one.capped:,}", _work(one.saved))
        for name, one in summary.rules.items()
    ]
    print_table([("RULE", "TRIPS", "WARNINGS", "CAPPED", "SAVED"), *rows])
    for name, one in summary.rules.items():
        if one.held:
            print(f'\nRule "{name}" would have held {_count(one.held, "action")} for a person to approve.')
    for trip in summary.first_trips:
        print(f"\nLine {trip.line}, {_time(trip.at)}: {trip.detail}\n  That saves {_work(trip.saved)}.")
    if unshown := trips - len(summary.first_trips):
        print(f"\nAnd {unshown:,} more: --json lists them all.")


def _work(work: Work) -> str:
    actions = _count(work.actions, "action")
    return f"{actions} costing {Unit.MONEY.show(work.cost)}" if work.cost else actions


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _time(at: clock.Instant) -> str:
    return f"{clock.to_datetime(at):%Y-%m-%d %H:%M:%S}"
