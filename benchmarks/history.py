"""Fills a fleet with a large, seeded history. Django must be set up before this is imported.

The past is written straight to the tables, which is quick. The last minute goes through the engine,
so that meters, trips, their evidence and the audit log are real.
"""

import json
import random
from decimal import Decimal

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import parse_ask, parse_reports, starter_text
from breaker.engine.state.actions import Action
from breaker.engine.state.content import Content
from breaker.engine.state.subjects import Subject
from breaker.engine.state.totals import Totals
from breaker.store import fleets, ledger, upgrading
from breaker.store.ledger import tables

DAYS = 7
BUSY_AGENT, LONG_RUN = "agent-0", "run-long"  # which take a tenth of all actions
TARGETS = ("openai", "stripe", "search", "crm")
MODELS = ("gpt-4o", "claude-sonnet-4-5", "gemini-2.5-flash")
RULES = """
  - {name: failing-run, signal: errors, per: run, limit: 2}
  - {name: failing-agent, signal: errors, limit: 4, window: 1h}
  - {name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold}
"""
BATCH = 10_000


def load(name, *, agents=1_000, actions=1_000_000, open_trips=1_000, steps_a_run=20):
    """Make the fleet. A fifth of its trips are of agents and the rest of runs, one to an agent."""
    fleet = fleets.save(name, starter_text() + RULES, Actor("benchmark")).fleet
    subjects, batch = {}, {}
    for action in past(agents, actions, steps_a_run):
        batch[action.id] = action
        remember(subjects, action)
        if len(batch) == BATCH:
            write(fleet, tables.ACTIONS, batch)
            batch = {}
    write(fleet, tables.ACTIONS, batch)
    write(fleet, tables.SUBJECTS, subjects)
    with ledger.locked(fleet.name):
        upgrading.fill_totals(fleets.get(name))
    for number in range(agents):
        act_now(fleet, number, trips=number >= agents - open_trips)
    return fleet


def hold(fleet, count):
    """Leave so many calls waiting for approval."""
    calls = ({"agent": f"payer-{number % 20}", "action": "wire", "args": number} for number in range(count))
    ledger.apply(fleet.name, [parse_ask(json.dumps(call).encode()) for call in calls])


def past(agents, count, steps_a_run):
    chance = random.Random(1)
    contents = [Content.of({"order": number, "note": "as the customer asked"}) for number in range(100)]
    failure = Content.of("502 Bad Gateway")
    start, gap = clock.now() - DAYS * clock.DAY - clock.MINUTE, DAYS * clock.DAY // count
    for index in range(count):
        run, step = divmod(index, steps_a_run)
        is_busy, failed = run % 10 == 0, chance.random() < 0.03
        kind = "handoff" if step == 10 else "model" if step % 2 else "tool"
        at = start + index * gap
        yield Action(
            id=f"past-{index:08}",
            number=at,
            at=at,
            booked_at=at,
            state="settled",
            agent=BUSY_AGENT if is_busy else f"agent-{(run - run // 10) % agents}",
            run=LONG_RUN if is_busy else f"run-{run}",
            kind=kind,
            action={"handoff": "delegate", "model": "chat"}.get(kind) or f"tool_{step}",
            target=f"agent-{chance.randrange(agents)}" if kind == "handoff" else chance.choice(TARGETS),
            labels={"customer": f"customer-{run % 200}"},
            grade="G2" if kind == "tool" else "G0",
            cost=Decimal(chance.randrange(1, 500) if kind == "model" else 0) / 1_000_000,
            model=chance.choice(MODELS) if kind == "model" else None,
            args=chance.choice(contents),
            outcome="error" if failed else "ok",
            error=failure if failed else None,
        )


def remember(subjects, action):
    for per, name in action.subjects().items():
        subject = subjects.get(name) or subjects.setdefault(name, Subject(first_at=action.at))
        subject.seen_at = action.at
        subject.add_to_recent(action.number)
        subject.add_to_totals(per, action.at, Totals(1, int(action.failed), action.cost))


def write(fleet, table, rows):
    with ledger.locked(fleet.name) as locked:
        table.write(fleet.id, rows)
        locked.forget()


def act_now(fleet, number, *, trips):
    """Leave one permit in flight, and fail often enough to trip the agent or its run."""
    call = {"agent": f"agent-{number}", "action": "lookup", "target": TARGETS[number % len(TARGETS)]}
    failures = 5 if number % 5 == 0 else 3
    if failures == 3:
        call["run"] = f"run-now-{number}"
    reports = [
        call | {"args": {"page": page}, "cost": "0.01", "error": f"502 from shard {page}" if trips else None}
        for page in range(failures)
    ]
    commands = [
        parse_ask(json.dumps(call | {"ttl": 86_400}).encode()),
        parse_reports(json.dumps(reports).encode()),
    ]
    for answer in ledger.apply(fleet.name, commands):
        if isinstance(answer, BreakerError):
            raise answer
