"""An agent asks to act."""

import math

from breaker.engine.answers import Permit, Refusal
from breaker.engine.clock import NEVER, SECOND
from breaker.engine.commands import Ask
from breaker.engine.decisions import booking, breakers, holds
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.facts import facts_of
from breaker.engine.decisions.judging import Finding, Judge
from breaker.engine.decisions.stops import may_be_stopped, refusal, stops
from breaker.engine.errors import Conflict
from breaker.engine.names import subject_phrase
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Meter

RESERVED_RETRY_SECONDS = 1
_CONTENT = (*Call.__struct_fields__, "whole_args", "cost", "tokens", "amounts")


def ask(draft: Draft, command: Ask) -> Permit | Refusal:
    facts = facts_of(draft.policy, command.call, command)
    action = booking.new_action(draft, facts.call, command.id, draft.now)
    booking.take_figures(draft.policy, action, facts.figures)
    action.from_arguments, action.whole_args = facts.read, facts.whole_args
    action.expires_at = expires_at = draft.now + int(command.ttl_seconds * SECOND)
    action.report_optional = command.report_optional
    subjects = action.subjects()
    if look_for_stops := may_be_stopped(draft, subjects.values()):
        breakers.open_deferred(draft, subjects.values())
    if command.id and (earlier := draft.action(command.id)):
        return _ask_again(draft, earlier, action)
    if look_for_stops and (stopped := stops(draft, subjects.values())):
        return stopped[0]
    hold = holds.current(draft, action)
    if hold and (denied := holds.denial(draft, hold)):
        return denied

    judge = Judge(draft, action, draft.now, subjects)
    booking.reserve(judge, facts.figures)
    judge.count("on_ask")
    judge.read_passive()
    missing = judge.require(facts)
    if judge.fired or judge.capped or judge.reserved or missing:
        draft.discard()  # a refused ask counts on no meter
        return _refuse(judge, missing)
    if (hold or judge.held) and (held := holds.judge_ask(judge, hold, command.arguments)):
        return held

    breakers.admit(draft, judge.step)
    booking.record(judge.step, None)
    return Permit(action.id, expires_at, bool(action.probes), judge.warnings, draft.policy.mode == "observe")


def _ask_again(draft: Draft, earlier: Action, action: Action) -> Permit | Refusal:
    subjects = action.subjects().values()
    blocking = [stop for stop in stops(draft, subjects) if stop.reason != "half_open"]
    trips = filter(None, map(draft.current_trip, subjects))
    blocking += [refusal(trip, draft) for trip in trips if not breakers.is_probed_by(trip, earlier)]
    if blocking:
        return blocking[0]
    if earlier.state != "open" or earlier.expires_at is None:
        raise Conflict(
            f'The action "{earlier.id}" is already {earlier.state}. Ask under a new id.', field="id"
        )
    if any(getattr(earlier, name) != getattr(action, name) for name in _CONTENT):
        raise Conflict(f'The id "{earlier.id}" belongs to a different ask. Ask under a new id.', field="id")
    return Permit(earlier.id, earlier.expires_at, bool(earlier.probes), [], draft.policy.mode == "observe")


def _refuse(judge: Judge, missing: Refusal | None) -> Refusal:
    draft = judge.draft
    if judge.fired:
        return refusal(breakers.fire(draft, judge.fired, refused=True)[0], draft)
    if missing:
        return missing
    refusals = [_capped(draft, finding) for finding in judge.capped]
    refusals += map(_reserved, judge.reserved)
    return max(refusals, key=lambda one: one.retry_after_seconds or math.inf)


def _capped(draft: Draft, finding: Finding) -> Refusal:
    subject = draft.subject(finding.subject)
    meter = (subject and subject.meters.get(finding.signal.slot)) or Meter()
    wanted = finding.observed + finding.room
    clears_at = finding.signal.clears_at(meter, wanted, finding.limit, draft.now)
    clears_at = min(clears_at, finding.signal.covers_until(finding.action))
    wait = None if clears_at == NEVER else max(math.ceil((clears_at - draft.now) / SECOND), 1)
    advice = "try something smaller, or something else" if wait is None else f"ask again in {wait} s"
    return Refusal(
        reason="capped",
        subject=finding.subject,
        rule=finding.rule.name,
        detail=f"{finding.sentence().removesuffix('.')}; {advice}.",
        retry_after_seconds=wait,
    )


def _reserved(finding: Finding) -> Refusal:
    name, whose = finding.rule.name, subject_phrase(finding.subject)
    return Refusal(
        reason="reserved",
        subject=finding.subject,
        rule=name,
        detail=f'Work in flight has reserved the rest of "{name}" for {whose}; ask again shortly.',
        retry_after_seconds=RESERVED_RETRY_SECONDS,
    )
