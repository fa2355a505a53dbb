"""Every transition of a hold.

    an ask ──▶ waiting ── enough people approve ──▶ approved ── the same ask ──▶ used
                  │  ▲                                │  │
                  │  └── an approver loses the right ─┘  │
                  └───────────────────┬──────────────────┘
                  a person: denied ◀──┴──▶ expired: after an hour

Only `approve` admits anything, and only a person's command reaches it.
"""

from typing import Any

from msgspec.structs import replace

from breaker.engine.answers import Refusal
from breaker.engine.clock import SECOND
from breaker.engine.commands import SYSTEM, Actor, ApproveHold, DenyHold
from breaker.engine.decisions.approvals import sign
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.judging import Finding, Judge
from breaker.engine.decisions.waiting import note_held
from breaker.engine.errors import Conflict, NotFound, no_reason
from breaker.engine.names import FLEET, new_id
from breaker.engine.state.actions import Action
from breaker.engine.state.events import Event
from breaker.engine.state.holds import HOLD_LASTS, UNFINISHED, Hold, HoldState
from breaker.engine.state.trips import Signature

MOST_WAITING = {"agent": 100, FLEET: 1000}
RETRY_SECONDS = 5
FULL_RETRY_SECONDS = 30

_ENDINGS = {
    "approved": "was already approved",
    "denied": "was already denied",
    "used": "was already approved, and its action has its permit",
    "expired": "has expired",
}

# What agents do


def current(draft: Draft, action: Action) -> Hold | None:
    """The latest hold on this very action. Most asks are spared the search."""
    for name in (f"agent:{action.agent}", f"action:{action.action}"):
        subject = draft.subject(name)
        if subject is None or subject.holds_until <= draft.now:
            return None
    hold_id = draft.rows.hold_ids[action.binding()]
    return draft.hold(hold_id) if hold_id else None


def denial(draft: Draft, hold: Hold) -> Refusal | None:
    if hold.denied_by is None or hold.until <= draft.now:
        return None
    why = f": {hold.denied_by.reason.removesuffix('.')}" if hold.denied_by.reason else ""
    detail = f"{hold.denied_by.actor} denied this call of {hold.action.action}{why}. Do not try it again."
    return Refusal(reason="denied", subject=hold.subject, rule=hold.rule, hold=hold.id, detail=detail)


def judge_ask(judge: Judge, hold: Hold | None, arguments: str | None) -> Refusal | None:
    """For an ask that nothing else refuses. None admits it, and uses its approval if it has one."""
    draft, action = judge.draft, judge.step.action
    findings = sorted(judge.held, key=lambda one: -one.rule.approvals)
    state = hold.state_at(draft.now) if hold else None
    if hold and state == "approved" and _covers(hold, findings):
        if len(valid_approvals(draft, hold)) >= hold.approvals:
            _use(judge, hold)
            return None
        draft.discard()
        return _refusal(draft, _wait_again(draft, hold))
    # Time never approves: a hold outlasts the reading that caused it, though not its rule.
    if hold and state == "waiting" and (findings or not draft.policy.holding.isdisjoint(hold.rules)):
        draft.discard()
        return _refusal(draft, hold if _covers(hold, findings) else _add_rules(draft, hold, findings))
    if findings:
        draft.discard()
    if hold and hold.state in UNFINISHED:
        _expire(draft, hold)
    if not findings:
        return None
    return _too_many(draft, findings[0]) or _refusal(draft, _open(draft, action, findings, arguments))


def expire(draft: Draft, hold: Hold) -> None:
    if hold.state in UNFINISHED and hold.until <= draft.now:
        _expire(draft, hold)


# What people do


def approve(draft: Draft, command: ApproveHold) -> Hold:
    """The hold is still waiting afterwards if more people must agree."""
    hold = _find(draft, command.hold)
    earlier = valid_approvals(draft, hold)
    if hold.state_at(draft.now) == "approved" and len(earlier) < hold.approvals:
        hold = _wait_again(draft, hold)
    _require(draft, hold, "waiting")
    signature = sign(draft, command)
    if not signature.reason:
        raise no_reason()
    if any(one.actor == signature.actor for one in earlier):
        return hold
    hold = draft.writes.holds[hold.id] = replace(hold, approved_by=(*earlier, signature))
    if len(hold.approved_by) < hold.approvals:
        _log(draft, "approval_given", hold, signature, verb="approve", approvals=hold.approvals)
        return hold
    people = [{"actor": one.actor, "reason": one.reason} for one in hold.approved_by]
    _log(draft, "hold_approved", hold, signature, approved_by=people, **_wait(draft, hold))
    return _move(draft, hold, "approved")


def deny(draft: Draft, command: DenyHold) -> Hold:
    """One person is enough, and may take back an approval that has not been used."""
    hold = _find(draft, command.hold)
    _require(draft, hold, *UNFINISHED)
    signature = sign(draft, command)
    _log(draft, "hold_denied", hold, signature, **_wait(draft, hold))
    return _move(draft, replace(hold, denied_by=signature), "denied")


def valid_approvals(draft: Draft, hold: Hold) -> tuple[Signature, ...]:
    withdrawn = draft.rows.withdrawn(hold.approved_by)
    return tuple(one for one in hold.approved_by if one not in withdrawn)


# The steps that they share


def _find(draft: Draft, hold_id: str) -> Hold:
    hold = draft.hold(hold_id)
    if hold is None:
        raise NotFound("There is no such hold.")
    return hold


def _require(draft: Draft, hold: Hold, *states: str) -> None:
    state = hold.state_at(draft.now)
    if state not in states:
        raise Conflict(f"This hold {_ENDINGS[state]}.", code="stale", state=state)


def _covers(hold: Hold, findings: list[Finding]) -> bool:
    return all(one.rule.name in hold.rules and one.rule.approvals <= hold.approvals for one in findings)


def _too_many(draft: Draft, finding: Finding) -> Refusal | None:
    subjects = finding.action.subjects()
    for per, most in MOST_WAITING.items():
        subject = draft.subject(subjects[per])
        if subject and subject.holds_waiting >= most:
            return Refusal(
                reason="capped",
                subject=subjects[per],
                rule=finding.rule.name,
                detail=f"{subjects[per]} already has {most:,} actions waiting for a person; ask again later.",
                retry_after_seconds=FULL_RETRY_SECONDS,
            )
    return None


def _open(draft: Draft, action: Action, findings: list[Finding], arguments: str | None) -> Hold:
    first = findings[0]
    hold = Hold(
        id=new_id(draft.now),
        at=draft.now,
        state="waiting",
        until=draft.now + HOLD_LASTS,
        action=action,
        binding=action.binding(),
        policy_version=draft.policy.version,
        subject=first.subject,
        rules=tuple(one.rule.name for one in findings),
        detail=_why(first),
        approvals=first.rule.approvals,
    )
    draft.writes.holds[hold.id] = hold
    if arguments is not None:
        draft.writes.arguments[hold.id] = arguments
    _note_on_subjects(draft, hold, waiting=1)
    _log(draft, "held", hold, approvals=hold.approvals, policy_version=hold.policy_version)
    return hold


def _why(finding: Finding) -> str:
    if finding.signal.name == "actions" and not finding.limit:
        return f'Rule "{finding.rule.name}" wants a person to approve each such action.'
    return finding.sentence()


def _add_rules(draft: Draft, hold: Hold, findings: list[Finding]) -> Hold:
    hold = draft.writes.holds[hold.id] = replace(hold)
    names, first = [one.rule.name for one in findings], findings[0]
    if first.rule.approvals <= hold.approvals:
        hold.rules = tuple(dict.fromkeys([*hold.rules, *names]))
        return hold
    hold.rules = tuple(dict.fromkeys([*names, *hold.rules]))
    hold.subject, hold.detail, hold.approvals = first.subject, _why(first), first.rule.approvals
    _log(draft, "approvals_raised", hold, approvals=hold.approvals)
    return hold


def _wait_again(draft: Draft, hold: Hold) -> Hold:
    hold = _move(draft, replace(hold, approved_by=valid_approvals(draft, hold)), "waiting")
    _log(draft, "held", hold, approvals=hold.approvals, policy_version=hold.policy_version)
    return hold


def _use(judge: Judge, hold: Hold) -> None:
    action = judge.step.action
    action.hold = hold.id
    judge.warnings = [one for one in judge.warnings if one.rule not in hold.rules]
    judge.draft.writes.holds[hold.id] = replace(hold, state="used", permit=action.id)


def _expire(draft: Draft, hold: Hold) -> None:
    _log(draft, "hold_expired", hold, was=hold.state, **_wait(draft, hold))
    _move(draft, hold, "expired")


def _move(draft: Draft, hold: Hold, state: HoldState) -> Hold:
    moved = draft.writes.holds[hold.id] = replace(hold, state=state)
    if state != "expired":
        moved.until = draft.now + HOLD_LASTS
        moved.decided_at = None if state == "waiting" else draft.now
    _note_on_subjects(draft, moved, waiting=(state == "waiting") - (hold.state == "waiting"))
    return moved


def _note_on_subjects(draft: Draft, hold: Hold, waiting: int) -> None:
    """Their rows count what waits, so that no decision has to search."""
    for per, name in hold.action.subjects().items():
        if per in (FLEET, "agent", "action"):
            subject = draft.edit_subject(name)
            subject.seen_at = draft.now
            subject.holds_waiting += waiting
            subject.holds_until = max(subject.holds_until, hold.until)


def _wait(draft: Draft, hold: Hold) -> dict[str, Any]:
    """For the audit entry that ends a wait."""
    if hold.state != "waiting":
        return {}
    return {"waited_seconds": max(min(draft.now, hold.until) - hold.at, 0) // SECOND}


def _refusal(draft: Draft, hold: Hold) -> Refusal:
    note_held(draft, hold.action, hold.until + HOLD_LASTS)
    return Refusal(
        reason="held",
        subject=hold.subject,
        rule=hold.rule,
        hold=hold.id,
        detail=f"{hold.detail} This call of {hold.action.action} waits for approval; ask again unchanged.",
        retry_after_seconds=RETRY_SECONDS,
    )


def _log(draft: Draft, kind: str, hold: Hold, signed: Signature | None = None, **data: Any) -> None:
    """The log is kept for ever, so it gets no arguments. Its keys are stored, and sent to webhooks."""
    about = {"hold": hold.id, "rule": hold.rule, "call": hold.action.action, "detail": hold.detail}
    event = Event(
        kind=kind,
        at=draft.now,
        by=Actor(signed.actor, signed.via) if signed else SYSTEM,
        reason=signed.reason if signed else "",
        subject=f"agent:{hold.action.agent}",
        data=about | data,
    )
    draft.writes.events.append(event)
