"""Tells people, once, that a budget has passed 80%, and when it will run out."""

from decimal import Decimal

from breaker.engine import clock, quantities
from breaker.engine.clock import HOUR, MINUTE, NEVER, SECOND, Instant
from breaker.engine.decisions.judging import Finding, Judge
from breaker.engine.names import FLEET
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.signals import Budget
from breaker.engine.signals.base import NEAR
from breaker.engine.state.events import Event
from breaker.engine.state.meters import Meter
from breaker.engine.state.windows import Calendar

SAMPLE_EVERY = 5 * MINUTE
MOST_AN_HOUR = 20  # for one rule, which may count thousands of runs or customers apart
LONGEST_FORECAST = 366 * clock.DAY


def sample(meter: Meter, used: Quantity, now: Instant) -> None:
    """Keep two earlier readings, to take the rate from."""
    if not meter.samples or now >= meter.samples[-1][0] + SAMPLE_EVERY:
        meter.samples = (*meter.samples[-1:], (now, used))


def warn(judge: Judge, budget: Budget, meter: Meter, used: Quantity) -> None:
    """Log each limit that what is booked has come near to. A trip or a `would_trip` speaks for itself."""
    step = judge.step
    for rule in budget.rules:
        limit = rule.limit + budget.granted(rule, meter, step.now)
        if rule.effect == "warn" or not 0 < limit * NEAR <= used or (used > limit and rule.effect == "trip"):
            continue
        key = quantities.text(limit)  # so that a renamed rule stays quiet, and a raised one speaks again
        told = {other: until for other, until in meter.told.items() if step.now < until}
        if key not in told:
            if not _has_room(judge, rule.name):
                continue
            _log(judge, Finding(budget, rule, step.subjects[budget.per], meter, used, limit, step.action))
        quiet = step.now + HOUR if budget.window.kind == "sliding" else 0
        meter.told = {**told, key: max(budget.window.forgets(step.now), quiet)}


def _has_room(judge: Judge, rule: str) -> bool:
    fleet, now = judge.step.rows[FLEET], judge.step.now
    counts = {name: seen for name, seen in fleet.budget_warnings.items() if now < seen[0] + HOUR}
    since, count = counts.get(rule, (now, 0))
    fleet.budget_warnings = {**counts, rule: (since, min(count + 1, MOST_AN_HOUR))}
    return count < MOST_AN_HOUR


def _log(judge: Judge, near: Finding) -> None:
    now = judge.step.now
    share = Unit.SHARE.show(round(Decimal(near.observed) / near.limit, 2))
    runs_out_at, forecast = _forecast(near, now)
    seen = near.sentence(f", which is {share}")
    data = {
        "rule": near.rule.name,
        "observed": quantities.text(near.observed),
        "limit": quantities.text(near.limit),
        "runs_out_at": None if runs_out_at is None else clock.rfc3339(runs_out_at),
        "detail": f"{seen} {forecast}",
        "policy_version": judge.draft.policy.version,
    }
    judge.draft.writes.events.append(Event(kind="budget_warning", at=now, subject=near.subject, data=data))


def _forecast(near: Finding, now: Instant) -> tuple[Instant | None, str]:
    window, left = near.signal.window, near.limit - near.observed
    if left <= 0:
        return now, "It has run out."
    rate = _rate(near, now)
    if rate is None:
        return None, "At this rate it runs out with the next action."
    wait = int(left / rate) if rate > 0 else NEVER
    if isinstance(window, Calendar) and now + wait >= window.forgets(now):
        return None, f"At this rate it lasts until the next {window.kind} begins."
    if wait > LONGEST_FORECAST:
        return None, "At this rate it does not run out."
    step = next((unit for unit in (clock.DAY, HOUR, MINUTE) if wait >= 2 * unit), SECOND)
    return now + wait, f"At this rate it runs out in about {clock.describe(max(wait // step, 1) * step)}."


def _rate(near: Finding, now: Instant) -> Decimal | None:
    """Growth in a microsecond: the faster of the rates since each sample. None if one action did it all."""
    window = near.signal.window
    began = window.starts(window.bucket(now)) if isinstance(window, Calendar) else 0
    samples = [(at, used) if at >= began else (began, 0) for at, used in near.meter.samples if at < now]
    # Over a few seconds a rate is mostly chance, so the newer sample is taken to be a minute old at least.
    spans = [max(now - at, MINUTE * index) for index, (at, _) in enumerate(samples)]
    rates = [Decimal(near.observed - used) / span for (_, used), span in zip(samples, spans, strict=True)]
    return max(rates, default=None)
