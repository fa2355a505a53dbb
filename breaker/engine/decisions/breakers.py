"""Every transition of a breaker.

                a rule fires, or a person pauses
       closed ───────────────────────────────────▶ open ◀────────────┐ passed or expired: same trip
          ▲                                        │  │              │ failed: a new trip
          └──────── a person re-authorizes ────────┘  └─ a person ─▶ half_open
                    (also from half_open)                starts a probe

Only `reauthorize` closes one, and only a person's command reaches it.
"""

from collections.abc import Collection

from msgspec.structs import replace

from breaker.engine.answers import Decided
from breaker.engine.clock import MINUTE
from breaker.engine.commands import Acknowledge, Pause, Reauthorize, StartProbe
from breaker.engine.decisions import approvals, colleagues, floods, grants
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.judging import Finding, Judge
from breaker.engine.decisions.stops import stops
from breaker.engine.decisions.trip_log import log, log_opening, log_resume
from breaker.engine.errors import Conflict, NotFound
from breaker.engine.names import FLEET, kind_of, new_id, subject_phrase
from breaker.engine.quantities import Quantity
from breaker.engine.signals.step import Step
from breaker.engine.state import waits
from breaker.engine.state.actions import Action
from breaker.engine.state.trips import CURRENT, Approval, GivenGrant, Probe, Signature, Trip, Verdict

# What rules and agents do


def fire(draft: Draft, findings: list[Finding], *, refused: bool) -> list[Trip]:
    """Open the breaker of each finding's subject, and return their trips. A report's may be deferred."""
    strictest: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda one: -one.rule.approvals):
        strictest.setdefault(finding.subject, finding)
    return [
        _fire(draft, finding, refused)
        for finding in strictest.values()
        if refused or not _defer(draft, finding)
    ]


def open_deferred(draft: Draft, subjects: Collection[str]) -> None:
    """Open the trips that were deferred, now that an action of these subjects meets no other stop."""
    for name in subjects:
        subject = draft.subject(name)
        if subject and subject.deferred and not stops(draft, subjects):
            _open_for_rule(draft, replace(subject.deferred, at=draft.now))


def _defer(draft: Draft, finding: Finding) -> bool:
    """Keep a trip on its subject, unopened, if the action is stopped anyway and has opened enough."""
    name = finding.subject
    if name == FLEET or draft.current_trip(name):
        return False
    subject = draft.edit_subject(name)
    if subject.deferred is None and floods.has_room(draft, finding.action.subjects().values(), name):
        return False
    if subject.deferred is None or finding.rule.approvals > subject.deferred.approvals:
        subject.deferred = _trip_for(draft, finding, refused=False)
    return True


def _open_for_rule(draft: Draft, trip: Trip) -> Trip:
    _open(draft, trip)
    if kind_of(trip.subject) == "run" and trip.cause:
        judge = Judge(draft, trip.cause, draft.now, trip.cause.subjects())
        judge.count("on_run_tripped")
        fire(draft, judge.fired, refused=False)
    return trip


def _fire(draft: Draft, finding: Finding, refused: bool) -> Trip:
    trip, rule = draft.current_trip(finding.subject), finding.rule
    if trip is None:
        trip = _open_for_rule(draft, _trip_for(draft, finding, refused))
    elif trip.state == "half_open":
        trip = _supersede(draft, trip, _trip_for(draft, finding, refused), finding.sentence())
    elif rule.approvals > trip.approvals:
        trip = draft.edit_trip(trip)
        trip.approvals = rule.approvals
        log(draft, "approvals_raised", trip, approvals=rule.approvals, detail=finding.sentence())
    return trip


def admit(draft: Draft, step: Step) -> None:
    """Spend a slot of each probe that the action passes."""
    action = step.action
    for subject in step.rows.values():
        trip = draft.trip(subject.trip) if subject.trip else None
        probe = trip.probe if trip and trip.state == "half_open" else None
        if trip and probe and probe.slots_left and action.at > probe.started_at:
            draft.edit_trip(trip).probe = replace(probe, admitted=(*probe.admitted, action.id))
            action.probes += (trip.id,)


def is_probed_by(trip: Trip, action: Action) -> bool:
    """Whether the action took a slot of the trip's latest probe."""
    return trip.probe is not None and trip.id in action.probes and action.at > trip.probe.started_at


def record_probe_result(draft: Draft, action: Action) -> None:
    """Let an action that has ended decide the probes that it is part of."""
    if action.state == "lost" and action.report_optional:
        return
    for trip in filter(None, map(draft.trip, action.probes)):
        if trip.state not in CURRENT or trip.probe is None or not is_probed_by(trip, action):
            continue
        if action.failed or action.state == "lost":
            _fail_probe(draft, trip, action)
        elif action.outcome != "cancelled":
            probe = draft.edit_trip(trip).probe = replace(trip.probe, passed=trip.probe.passed + 1)
            if probe.passed == probe.size and trip.state == "half_open":
                _end_probe(draft, trip, "passed")


def expire_probe(draft: Draft, trip: Trip) -> None:
    if trip.state == "half_open" and trip.probe and trip.probe.ends_at <= draft.now:
        _end_probe(draft, trip, "expired")


# What people do


def pause(draft: Draft, command: Pause) -> Decided:
    trip = draft.current_trip(command.subject)
    if trip and trip.state == "open":
        return Decided(trip)
    signature, what = approvals.sign(draft, command), subject_phrase(command.subject)
    if trip:  # nothing new went wrong, so the cause stays
        successor = replace(trip, at=draft.now, state="open", paused=signature, probe=None, acknowledged=None)
        successor.pending, successor.granted, successor.last_grant = (), {}, None
        why = f"{command.by.name} ended the probe of {what}."
        return Decided(_supersede(draft, trip, successor, why), opened=True)
    trip = _new_trip(draft, command.subject, f"{command.by.name} paused {what}.")
    trip.paused = signature
    return Decided(_open(draft, trip), opened=True)


def acknowledge(draft: Draft, command: Acknowledge) -> Decided:
    trip = _current(draft, command.trip)
    if trip.acknowledged is None:
        trip = draft.edit_trip(trip)
        trip.acknowledged = approvals.sign(draft, command)
        log(draft, "acknowledged", trip, trip.acknowledged)
    return Decided(trip)


def start_probe(draft: Draft, command: StartProbe) -> Decided:
    colleagues.refuse_repeat(draft, command)
    trip = draft.edit_trip(_current(draft, command.trip))
    if trip.state == "half_open":
        raise Conflict(f"A probe of {trip.subject} is already running.", code="probe_running")
    command = colleagues.without_repeated_grant(trip, command)
    amounts = grants.plan(draft, trip, command.grant)
    agreed = approvals.collect(draft, trip, command)
    if not agreed:
        return Decided(trip, waiting=True)
    _restart(draft, trip, amounts, agreed)
    trip.state, trip.acknowledged = "half_open", None
    trip.probe = Probe(
        started_at=draft.now,
        ends_at=draft.now + int(command.minutes * MINUTE),
        size=command.actions,
        signatures=tuple(approval.signature for approval in agreed),
    )
    log_resume(draft, "probe_started", trip, agreed, amounts)
    return Decided(trip)


def reauthorize(draft: Draft, command: Reauthorize) -> Decided:
    colleagues.refuse_repeat(draft, command)
    trip = draft.edit_trip(_current(draft, command.trip))
    command = colleagues.without_repeated_grant(trip, command)
    amounts = grants.plan(draft, trip, command.grant)
    agreed = approvals.collect(draft, trip, command)
    if not agreed:
        return Decided(trip, waiting=True)
    _restart(draft, trip, amounts, agreed)
    trip.state, trip.ended_at = "closed", draft.now
    trip.closed_by = tuple(approval.signature for approval in agreed)
    trip.false_alarm = any(approval.false_alarm for approval in agreed)
    draft.edit_subject(trip.subject).trip = None
    if trip.false_alarm and trip.rule and trip.cause and kind_of(trip.subject) == "run":
        Judge(draft, trip.cause, draft.now, trip.cause.subjects()).count("on_false_alarm")
    log_resume(draft, "reauthorized", trip, agreed, amounts)
    return Decided(trip)


# The steps that they share


def _current(draft: Draft, trip_id: str) -> Trip:
    trip = draft.trip(trip_id)
    if trip is None:
        raise NotFound("There is no such trip.")
    if trip.state in CURRENT:
        return trip
    newer = draft.current_trip(trip.subject)
    if trip.state == "closed":
        detail = "This trip was already re-authorized"
    elif trip.probe and trip.probe.ended_by:
        detail = f"{trip.probe.ended_by.actor} ended this trip's probe"
    else:
        detail = "This trip's probe failed"
    detail += f", and {trip.subject} has a new one: look at that before you decide." if newer else "."
    raise Conflict(detail, code="stale", trip=newer.id if newer else None)


def _new_trip(draft: Draft, subject: str, detail: str) -> Trip:
    version = draft.policy.version
    return Trip(id="", subject=subject, at=draft.now, state="open", detail=detail, policy_version=version)


def _trip_for(draft: Draft, finding: Finding, refused: bool) -> Trip:
    trip = _new_trip(draft, finding.subject, finding.sentence())
    trip.rule, trip.approvals = finding.rule.name, finding.rule.approvals
    trip.signal, trip.unit = finding.signal.name, finding.signal.unit
    trip.observed, trip.limit = finding.observed, finding.limit
    trip.series = (*finding.signal.series(finding.meter, draft.now), (draft.now, finding.observed))
    trip.steps = finding.signal.scored_steps(finding.meter, draft.now)
    trip.cause, trip.refused = finding.action, finding.action if refused else None
    return trip


def _open(draft: Draft, trip: Trip) -> Trip:
    subject = draft.edit_subject(trip.subject)
    trip.id = subject.trip = trip.id or new_id(draft.now)
    trip.recent = subject.recent
    if subject.deferred:  # a pause takes its place, and must be no easier to resume
        trip.approvals, subject.deferred = max(trip.approvals, subject.deferred.approvals), None
    draft.writes.trips[trip.id] = trip
    log_opening(draft, trip)
    return trip


def _end_probe(
    draft: Draft, trip: Trip, verdict: Verdict, detail: str | None = None, by: Signature | None = None
) -> Trip:
    trip = draft.edit_trip(trip)
    trip.state = "open"
    trip.probe = trip.probe and replace(trip.probe, verdict=verdict, ended_by=by)
    log(draft, "probe_ended", trip, by, verdict=verdict, detail=detail, ended_by=by and by.actor)
    return trip


def _fail_probe(draft: Draft, trip: Trip, action: Action) -> None:
    """The new trip keeps the rule, which groups it, but not figures from before the meters restarted."""
    how = "was never reported" if action.state == "lost" else f'ended "{action.outcome}"'
    why = f"Its action {action.action} {how}."
    successor = _new_trip(draft, trip.subject, f"The probe of {subject_phrase(trip.subject)} failed. {why}")
    successor.rule, successor.signal, successor.unit, successor.cause = (
        trip.rule,
        trip.signal,
        trip.unit,
        action,
    )
    _supersede(draft, trip, successor, why)


def _supersede(draft: Draft, trip: Trip, successor: Trip, why: str) -> Trip:
    """End the probe and retire its trip, so that nobody resumes on that evidence, and open the successor."""
    successor.id, successor.supersedes, successor.probe_failure = new_id(draft.now), trip.id, why
    successor.approvals = max(successor.approvals, trip.approvals)
    successor.refused = successor.refused or trip.refused
    trip = _end_probe(draft, trip, "failed", why, by=successor.paused)
    trip.state, trip.ended_at, trip.superseded_by, trip.pending = "superseded", draft.now, successor.id, ()
    return _open(draft, successor)


def _restart(draft: Draft, trip: Trip, amounts: dict[str, Quantity], agreed: list[Approval]) -> None:
    """Start the subject's meters afresh, except its budgets, which get the grant."""
    subject = draft.edit_subject(trip.subject)
    subject.restarted_at, subject.warned, subject.episodes = draft.now, {}, {}
    subject.waits = waits.merged([*subject.waits, (trip.at, draft.now)])
    for signal in draft.policy.counters:
        meter = subject.meters.pop(signal.slot, None)
        if kept := meter and signal.restart(meter, draft.now):
            subject.meters[signal.slot] = kept
    grants.give(draft, trip, amounts)
    trip.granted = {name: trip.granted.get(name, 0) + amounts.get(name, 0) for name in trip.granted | amounts}
    if amounts:
        trip.last_grant = GivenGrant(draft.now, tuple(one.signature.actor for one in agreed), amounts)
