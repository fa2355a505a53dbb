"""What people read: what happened, why, and the page to open."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from breaker.engine import clock
from breaker.engine.wording import listed
from breaker.jobs.notifications.escaping import escaped
from breaker.jobs.notifications.events import Facts, Head
from breaker.jobs.notifications.people import Message, Tone
from breaker.store import links
from breaker.store.models import Delivery, HoldRow, TripRow

# With a title, a link and the audit head, this fits the 1,000 characters of Teams and PagerDuty.
LONGEST_TEXT_BYTES = 560
SUBJECTS_NAMED = 3

# For each kind: its title, what a digest calls it, and its tone.
_KINDS: dict[str, tuple[str, str, Tone]] = {
    "tripped": ("{subject} is stopped", "stopped", "failure"),
    "would_trip": ("{subject} would have been stopped", "would have been stopped", "warning"),
    "budget_warning": ("{subject} is near the end of a budget", "near the end of a budget", "warning"),
    "acknowledged": ("{actor} acknowledged the trip of {subject}", "acknowledged", "info"),
    "approval_given": ("{subject} needs another approval", "waiting for another approval", "warning"),
    "approvals_raised": ("{subject} now needs more approvals", "in need of more approvals", "warning"),
    "probe_started": ("{actor} started a probe of {subject}", "put on a probe", "info"),
    "probe_ended": ("The probe of {subject} {verdict}", "stopped again after a probe", "warning"),
    "reauthorized": ("{actor} re-authorized {subject}", "re-authorized", "success"),
    "held": ("{subject} waits for approval of {call}", "waiting for approval", "warning"),
    "hold_approved": ("{actor} approved {call} by {subject}", "approved", "success"),
    "hold_denied": ("{actor} denied {call} by {subject}", "denied", "info"),
    "hold_expired": ("The hold on {call} by {subject} has lapsed", "lapsed", "info"),
    "killed": ("{actor} killed {subject}", "killed", "failure"),
    "released": ("{actor} released a kill of {subject}", "released", "success"),
    "policy_changed": ("{actor} changed the policy", "policy changed", "info"),
    "drill_failed": ("A drill failed", "drill failed", "failure"),
    "audit_broken": ("The audit log does not verify", "audit log broken", "failure"),
    "audit_key_adopted": ("{actor} adopted an audit key", "audit key adopted", "warning"),
    "test": ("A test from {actor}", "test", "info"),
}
# The page that a digest opens, where that is not Now.
_LISTS = {
    **dict.fromkeys(("killed", "released"), links.kills),
    **dict.fromkeys(("held", "hold_approved", "hold_denied", "hold_expired"), links.holds),
}
_BY_SEVERITY: tuple[Tone, ...] = ("failure", "warning", "info", "success")


def single(facts: Facts) -> Message:
    template, _, tone = _kind(facts.kind)
    data = facts.data
    people = [one["actor"] for one in data.get("approved_by", ())] or [facts.actor or "Somebody"]
    actor = escaped(listed(people, "and"), 80)
    subject = _subject(facts.subject) if facts.fleet or facts.subject != "fleet" else "every fleet"
    call = f"a call of {escaped(data['call'], 60)}" if data.get("call") else "a call"
    verdict = "was ended" if data.get("ended_by") else data.get("verdict", "ended")
    title = template.format(subject=subject, actor=actor, call=call, verdict=verdict)
    detail, failure = (str(data.get(key) or "") for key in ("detail", "probe_failure"))
    lines = [escaped(text, 300) for text in (detail, "" if failure in detail else failure) if text]
    if facts.reason:
        lines.append(f"Reason: {escaped(facts.reason)}")
    if facts.kind in ("tripped", "probe_ended"):
        lines.append("It stays stopped until a person re-authorizes it.")
    if facts.kind == "held":
        lines.append("Approve or deny it within an hour.")
    if count := data.get("in_flight_count"):
        lines.append(f"In flight: {_count(count, 'action')}.")
    lines.append(f"At {facts.at:%Y-%m-%d %H:%M:%S} UTC.")
    return _message(facts.fleet or "all fleets", title, lines, facts.url, facts.head, tone)


def digest(fleet: str, deliveries: Sequence[Delivery], head: Head) -> Message:
    """One line for each kind and rule, the gravest first."""
    groups = defaultdict(list)
    for delivery in deliveries:
        groups[delivery.kind, delivery.rule].append(delivery.subject)
    order = sorted(groups, key=lambda key: (_BY_SEVERITY.index(_kind(key[0])[2]), -len(groups[key])))
    lines = [_group(_kind(kind)[1], rule, groups[kind, rule]) for kind, rule in order]
    gravest = order[0][0]
    _, verb, tone = _kind(gravest)
    count = sum(delivery.kind == gravest for delivery in deliveries)
    others = len(deliveries) - count
    title = f"{count:,} {verb}" + (f", and {_count(others, 'other event')}" if others else "")
    return _message(fleet, title, lines, _LISTS.get(gravest, links.home)(), head, tone)


def reminder(
    fleet: str, trips: Sequence[TripRow], count: int, waited: timedelta, head: Head, held: int
) -> Message:
    """`trips` are the oldest of the `count` that wait. `held` is the number of calls that also wait."""
    lines = [_unanswered_for(waited), "Acknowledge to end these reminders and leave things stopped."]
    if count == 1:
        title, url = f"{_subject(trips[0].subject)} is still stopped", links.trip(trips[0].id)
        lines.insert(0, escaped(trips[0].trip.sentence, 300))
    else:
        title, url = f"{count:,} breakers are still open", links.home()
        lines.insert(0, f"Stopped: {_some((trip.subject for trip in trips), count)}.")
    if held:
        lines.insert(1, f"Also waiting for approval: {_count(held, 'call')}.")
    return _message(fleet, title, lines, url, head, "failure")


def hold_reminder(fleet: str, holds: Sequence[HoldRow], count: int, waited: timedelta, head: Head) -> Message:
    """`holds` are the oldest of the `count` that wait."""
    first = holds[0].hold
    if count == 1:
        agent, call = _subject(f"agent:{first.action.agent}"), escaped(first.action.action, 60)
        title, url = f"{agent} still waits for approval of a call of {call}", links.hold(first.id)
        line = escaped(first.detail, 300)
    else:
        title, url = f"{count:,} calls still wait for approval", links.holds()
        line = f"Held: {_some((row.hold.action.action for row in holds), count)}."
    return _message(fleet, title, [line, _unanswered_for(waited)], url, head, "warning")


def _unanswered_for(waited: timedelta) -> str:
    minutes = max(1, waited // timedelta(minutes=1))
    return f"Nobody has answered for {clock.describe(minutes * clock.MINUTE)}."


def _message(fleet: str, title: str, lines: list[str], url: str, head: Head, tone: Tone) -> Message:
    kept, room = [], LONGEST_TEXT_BYTES
    for line in lines:
        room -= len(line.encode()) + 1
        kept.append(line if room >= 0 else "…")
        if room < 0:
            break
    return Message(f"Breaker, {fleet}: {title}", kept, url, f"Audit head {head.number}: {head.head}", tone)


def _kind(kind: str) -> tuple[str, str, Tone]:
    words = kind.replace("_", " ")
    return _KINDS.get(kind, (f"{words} by {{actor}}", words, "info"))


def _group(verb: str, rule: str, subjects: list[str]) -> str:
    line = f"{len(subjects):,} {verb}" + (f' (rule "{escaped(rule, 60)}")' if rule else "")
    named = dict.fromkeys(filter(None, subjects))
    return f"{line}: {_some(named, len(named))}." if named else f"{line}."


def _some(subjects: Iterable[str], count: int) -> str:
    names = ", ".join(map(_subject, list(subjects)[:SUBJECTS_NAMED]))
    return f"{names} and {count - SUBJECTS_NAMED:,} more" if count > SUBJECTS_NAMED else names


def _subject(subject: str) -> str:
    return "the whole fleet" if subject == "fleet" else escaped(subject, 80)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
