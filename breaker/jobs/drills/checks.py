"""What a drill proves. Each check has a throwaway fleet of its own, so that no rule gets in another's way."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal, NamedTuple

from breaker.engine import clock
from breaker.engine.commands import Reauthorize, StartProbe
from breaker.engine.errors import Conflict
from breaker.engine.parsing import parse_policy
from breaker.engine.policy.file.rewriting import with_rules
from breaker.jobs.drills.sandbox import (
    DRILL,
    Failure,
    Reply,
    Sandbox,
    StoppedByRealKill,
    Unreachable,
    sandbox_for,
)
from breaker.jobs.drills.traffic import BATCH, CannotTrigger, Traffic, traffic_for
from breaker.store import decisions, kills

AGENT = {"agent": "drill", "action": "drill"}
PROBE_SIZE = 3
PROBE_CALLERS = 8
KILL_DEADLINE_SECONDS = 10
SETTLE_SECONDS = 0.2
AGAIN_SECONDS = 2
REASONS = {"trip": "open", "cap": "capped", "hold": "held"}  # by effect


class Check(NamedTuple):
    name: str
    result: Literal["passed", "failed", "skipped"]
    detail: str


class PlannedCheck(NamedTuple):
    name: str
    policy_text: str
    prove: Callable[[Sandbox], str]
    is_essential: bool = False  # if a real kill stops it, the drill ends instead of skipping it


def run_all(policy_text: str, url: str, patience_seconds: float = 0) -> Iterator[Check]:
    """For `patience_seconds`, a server that does not answer is taken to be restarting."""
    patient_until = time.monotonic() + patience_seconds
    for planned in _plan(policy_text):
        if isinstance(planned, Check):
            yield planned
            continue
        try:
            yield Check(planned.name, "passed", _attempt(planned, url, patient_until))
        except StoppedByRealKill as why:
            if planned.is_essential:
                raise Conflict(str(why)) from None
            yield Check(planned.name, "skipped", str(why))
        except CannotTrigger as why:
            yield Check(planned.name, "skipped", str(why))
        except Failure as failure:
            yield Check(planned.name, "failed", str(failure))
            if isinstance(failure, Unreachable):
                return


def _attempt(planned: PlannedCheck, url: str, patient_until: float) -> str:
    while True:
        try:
            with sandbox_for(planned.policy_text, url) as sandbox:
                return planned.prove(sandbox)
        except Unreachable:
            if time.monotonic() >= patient_until:
                raise
        time.sleep(AGAIN_SECONDS)


def _plan(text: str) -> Iterator[Check | PlannedCheck]:
    yield PlannedCheck("the kill switch", with_rules(text, []), _kill, is_essential=True)
    yield PlannedCheck("the probe", with_rules(text, []), _probe, is_essential=True)
    policy = parse_policy(text)
    for index, rule in enumerate(policy.rules):
        name = f'rule "{rule.name}"'
        try:
            found = traffic_for(policy, rule)
        except CannotTrigger as why:
            yield Check(name, "skipped", str(why))
        else:
            yield PlannedCheck(name, with_rules(text, [index], found.helper_rule), partial(prove_rule, found))


def prove_rule(found: Traffic, sandbox: Sandbox) -> str:
    for start in range(0, len(found.reports), BATCH):
        sandbox.report(found.reports[start : start + BATCH])
    first = sandbox.ask(found.ask)
    reason = REASONS[found.rule.effect]
    if (first.body.get("reason"), first.body.get("rule")) != (reason, found.rule.name):
        if clock.now() >= found.valid_until:
            raise CannotTrigger("Its day, month or hours ended during the check.")
        raise Failure(f"Above its limit, an ask got {first}.")
    if reason == "capped":
        return "It refused the ask that went above its limit."
    if reason == "held":
        again = sandbox.ask(found.ask)
        if again.status != 429 or again.body.get("hold") != first.body["hold"]:
            raise Failure(f"It held an ask, but asking again got {again}.")
        return "It held the ask that went above its limit, and kept it waiting."
    again = sandbox.ask(found.harmless_ask)
    if again.status != 423 or again.body.get("trip") != first.body["trip"]:
        raise Failure(f"It tripped, but the next ask got {again}.")
    return "It tripped and stayed open."


def _probe(sandbox: Sandbox) -> str:
    trip = decisions.pause(sandbox.fleet.name, "agent:drill", DRILL).trip.id
    _expect(sandbox.ask(AGENT), 423, "A paused agent")
    decisions.decide(StartProbe(trip=trip, by=DRILL, reason="drill", actions=PROBE_SIZE))
    permits = [reply for reply in sandbox.ask_at_once(AGENT, PROBE_CALLERS) if reply.status == 200]
    if len(permits) != PROBE_SIZE:
        raise Failure(f"A probe of {PROBE_SIZE} admitted {len(permits)} of {PROBE_CALLERS} asks.")
    sandbox.report([{"id": permit.body["id"]} for permit in permits])
    _expect(sandbox.ask(AGENT), 423, "After a passed probe, an ask")
    decisions.decide(Reauthorize(trip=trip, by=DRILL, reason="drill"))
    _expect(sandbox.ask(AGENT), 200, "After a re-authorization, an ask")
    return (
        f"It admitted {PROBE_SIZE} of {PROBE_CALLERS} asks, and only a re-authorization closed the breaker."
    )


def _kill(sandbox: Sandbox) -> str:
    _expect(sandbox.ask(AGENT), 200, "Before the kill, an ask")
    query = f"agent=drill&version={sandbox.status('agent=drill').get('version')}&wait={KILL_DEADLINE_SECONDS}"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(sandbox.status, query)
        time.sleep(SETTLE_SECONDS)  # so that the agent is waiting when the kill comes
        started = time.monotonic()
        kills.engage(DRILL, sandbox.fleet.name)
        stops = waiting.result().get("stops", [])
        seconds = time.monotonic() - started
    # A poll that nothing woke may still see the kill as it times out.
    if not any(stop["reason"] == "killed" for stop in stops) or seconds > KILL_DEADLINE_SECONDS - 1:
        raise Failure("The kill did not reach an agent that was waiting for it.")
    _expect(sandbox.ask(AGENT), 423, "After the kill, an ask")
    return f"It reached a waiting agent in {seconds * 1000:,.0f} ms."


def _expect(reply: Reply, status: int, what: str) -> None:
    if reply.status != status:
        raise Failure(f"{what} got {reply}, not {status}.")
