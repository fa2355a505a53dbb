"""Whether a fleet is ready to be relied on, worked out from its real state."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Literal, NamedTuple

from django.utils import timezone

from breaker.engine import clock
from breaker.engine.policy.model import Policy
from breaker.engine.signals import Budget, signal_named
from breaker.engine.state.actions import Action
from breaker.engine.wording import listed
from breaker.jobs import health
from breaker.store import channels, fleets
from breaker.store.audit import background_check
from breaker.store.models import Drill, Fleet
from breaker.tuning import coverage, records

FALSE_ALARM_DAYS = 30
MOST_FALSE_ALARMS = 0.2
DRILL_LASTS = timedelta(days=30)
NAMES_SHOWN = 5

_EXAMPLES = {
    "errors": "{name: failing, signal: error_rate, limit: 50%, window: 5m}",
    "spend": "{name: burn-rate, signal: spend, limit: 10, window: 5m}",
    "volume": "{name: flood, signal: actions, limit: 1000, window: 5m}",
    "loops": "{name: same-retry, signal: retry_streak, limit: 5, window: 10m}",
    "anomalies": "{name: flagged, signal: anomalies, limit: 2, window: 1h}",
}
_G3_RULE = "- {name: g3-cap, signal: actions, match: {grade: G3}, limit: 10, window: 1h, approvals: 2}"


class Item(NamedTuple):
    title: str
    state: Literal["ready", "failing", "unknown"]
    finding: str
    fix: str = ""
    snippet: str = ""  # to copy
    page: Literal["policy", "tuning", "channels", ""] = ""  # where to fix it


def checklist(fleet: Fleet) -> list[Item]:
    policy = fleets.policy_of(fleet)
    actions = coverage.sample(fleet, policy)
    watchers = coverage.Watchers(policy)
    return [
        _mode(policy),
        _families(watchers, [action for action in actions if action.grade in ("G2", "G3")]),
        _irreversible(policy, watchers, [action for action in actions if action.grade == "G3"]),
        _asking(actions),
        _false_alarms(fleet),
        _drill(fleet, fleet.drills.order_by("id").last()),
        _chain(),
        _channels(fleet),
        _jobs(),
    ]


def _mode(policy: Policy) -> Item:
    title = "Rules are enforced"
    if policy.mode == "enforce":
        return Item(title, "ready", "The policy's mode is enforce.")
    finding = "The policy's mode is observe, so no rule stops anything."
    return Item(title, "failing", finding, "Change the mode in the policy.", "mode: enforce", "policy")


def _families(watchers: coverage.Watchers, actions: list[Action]) -> Item:
    title = "Five families of signal watch every G2 and G3 action"
    if not actions:
        return Item(title, "unknown", f"No G2 or G3 action has been seen in {coverage.DAYS} days.")
    gaps: dict[str, set[str]] = defaultdict(set)
    for action in actions:
        for family in watchers.missing_families(action):
            gaps[family].add(action.action)
    if not gaps:
        names = _listed({action.action for action in actions})
        return Item(title, "ready", f"Errors, spend, volume, loops and anomalies can each stop {names}.")
    by_names = defaultdict(list)
    for lacking, unwatched in gaps.items():
        by_names[_listed(unwatched)].append(lacking)
    finding = " ".join(f"No rule on {_listed(some, 'or')} can stop {who}." for who, some in by_names.items())
    fix = "Add rules that trip or cap at any hour, such as these."
    return Item(title, "failing", finding, fix, "\n".join(f"- {_EXAMPLES[one]}" for one in gaps), "policy")


def _irreversible(policy: Policy, watchers: coverage.Watchers, actions: list[Action]) -> Item:
    title = "G3 actions have a cap and need two approvals"
    if not policy.grades.get("G3"):
        fix = "If any action cannot be undone, grade it."
        snippet = 'grades:\n  G3: [wire_transfer, "db_drop*"]'
        return Item(title, "unknown", "The policy grades no action as G3.", fix, snippet, "policy")
    if not actions:
        return Item(title, "unknown", f"No G3 action has been seen in {coverage.DAYS} days.")
    uncapped, unapproved = set(), set()
    for action in actions:
        rules = list(watchers.rules(action))
        # A cap is a ceiling on how many or how much, aimed at these actions rather than at all.
        ceilings = [r for r in rules if r.signal == "actions" or issubclass(signal_named(r.signal), Budget)]
        if not any(rule.match or rule.effect == "cap" for rule in ceilings):
            uncapped.add(action.action)
        if not any(rule.approvals > 1 and rule.effect in ("trip", "hold") for rule in rules):
            unapproved.add(action.action)
    problems = [f"No rule caps {_listed(uncapped)}."] if uncapped else []
    problems += [f"One person alone can resume {_listed(unapproved)}."] if unapproved else []
    if problems:
        return Item(title, "failing", " ".join(problems), "Add a rule such as this one.", _G3_RULE, "policy")
    return Item(title, "ready", f"That holds for {_listed({action.action for action in actions})}.")


def _asking(actions: list[Action]) -> Item:
    title = "Agents ask before they act"
    if not actions:
        return Item(title, "unknown", f"No agent has been seen in {coverage.DAYS} days.")
    if unasked := [action for action in actions if not action.asked]:
        who, what = _listed({one.agent for one in unasked}), _listed({one.action for one in unasked})
        finding = f"{who} reported {what} without asking, so no cap or budget could refuse in time."
        fix = "Guard those actions with the client, or POST /api/v1/permits before each."
        return Item(title, "failing", finding, fix)
    return Item(title, "ready", "Every agent's latest actions had permits.")


def _false_alarms(fleet: Fleet) -> Item:
    title = "False alarms are rare"
    record = records.record(fleet, clock.now() - FALSE_ALARM_DAYS * clock.DAY)
    trips, wrong = record.trips.total(), record.false_alarms.total()
    if not trips:
        return Item(title, "ready", f"No rule has tripped in {FALSE_ALARM_DAYS} days.")
    finding = f"People marked {wrong:,} of {trips:,} trips in {FALSE_ALARM_DAYS} days as false alarms."
    if wrong <= trips * MOST_FALSE_ALARMS:
        return Item(title, "ready", finding)
    fix = f'Start by loosening "{record.false_alarms.most_common(1)[0][0]}", which had the most.'
    return Item(title, "failing", finding, fix, page="tuning")


def _drill(fleet: Fleet, drill: Drill | None) -> Item:
    title = "A recent drill passed"
    command = f"breaker drill --fleet {fleet.name}"
    if drill is None:
        return Item(
            title, "failing", "No drill has been run.", "Run one below, or with this command.", command
        )
    if not drill.passed:
        return Item(title, "failing", drill.summary, "Put that right, and run the drill again.", command)
    finding = f"The last drill passed on {drill.at.day} {drill.at:%B %Y}"
    if drill.policy_version != fleet.policy_version:
        return Item(
            title, "failing", f"{finding}, but the policy has changed since.", "Run it again.", command
        )
    if timezone.now() - drill.at > DRILL_LASTS:
        return Item(title, "failing", f"{finding}, too long ago.", "Run it again, or schedule it.", command)
    return Item(title, "ready", f"{finding}, on the policy that is in force.")


def _chain() -> Item:
    title = "The audit log verifies"
    newest, last_round = background_check.check_newest(), background_check.state()
    if problem := newest.problem or last_round.problem:
        fix = "Check BREAKER_AUDIT_KEY. If it is right, the database was changed: compare it with a backup."
        return Item(title, "failing", f"The chain breaks: {problem}.", fix, "breaker audit verify")
    if newest.number > background_check.NEWEST and not last_round.ended_at:
        finding = "Its newest entries do. The background check of the rest has not finished yet."
        return Item(title, "unknown", finding, "To verify all of it now:", "breaker audit verify")
    return Item(title, "ready", "No check has found a changed or missing entry.")


def _channels(fleet: Fleet) -> Item:
    title = "A trip reaches a person"
    if problems := channels.warnings(fleet):
        finding = " ".join(problem.text for problem in problems)
        return Item(title, "failing", finding, "Send a test to be sure.", page="channels")
    return Item(title, "ready", "The fleet has a notification channel, and none is failing.")


def _jobs() -> Item:
    title = "Background jobs are running"
    if stalled := {status.name for status in health.stalled()}:
        fix = (
            "With Redis, check that `breaker worker` and `breaker beat` run. Otherwise read the server's log."
        )
        return Item(title, "failing", f"Stalled: {_listed(stalled)}.", fix, "breaker jobs")
    return Item(title, "ready", "None has stalled.")


def _listed(names: Collection[str], word: str = "and") -> str:
    shown = sorted(names)[:NAMES_SHOWN]
    if len(names) > NAMES_SHOWN:
        shown.append(f"{len(names) - NAMES_SHOWN:,} more")
    return listed(shown, word)
