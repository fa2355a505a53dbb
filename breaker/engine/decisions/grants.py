"""Making sure that a subject's budgets have room before it resumes."""

import math
from decimal import Decimal
from typing import NamedTuple

from breaker.engine import quantities
from breaker.engine.commands import GrantRequest
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import Conflict, Invalid
from breaker.engine.names import kind_of
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import Budget
from breaker.engine.state.editor import edit_meter
from breaker.engine.state.meters import Meter
from breaker.engine.state.trips import Trip

# A suggested grant leaves room for a probe and as much again, or a share of the limit if that is more.
SUGGESTED_ACTIONS = 6
SUGGESTED_SHARE = Decimal("0.1")
MOST_SUGGESTED_LIMITS = 2  # or one runaway action would suggest a fortune


class Shortfall(NamedTuple):
    """How far one budget rule is from having room. Zero or less means that it has."""

    budget: Budget
    rule: Rule
    overspent: Quantity  # by what is booked
    needed: Quantity  # for the refused ask too
    reserved: Quantity  # by work in flight
    step: Quantity  # what the action that caused the trip took, or asked for

    @property
    def blocks(self) -> bool:
        return self.needed > 0 and self.rule.effect == "trip"

    @property
    def room(self) -> Quantity:
        """What is left once work in flight is booked."""
        return -self.overspent - self.reserved

    @property
    def is_tight(self) -> bool:
        """Whether one more action like the last would trip it."""
        trips = self.rule.effect == "trip" and not self.budget.per_action
        return trips and self.step > 0 and self.room < min(self.step, self.rule.limit)

    @property
    def suggested(self) -> Quantity:
        """A grant that lets work go on, where `needed` only lets it start."""
        if self.budget.per_action:
            return self.needed
        wanted = max(SUGGESTED_ACTIONS * self.step, SUGGESTED_SHARE * self.rule.limit)
        most = MOST_SUGGESTED_LIMITS * (self.rule.limit or self.step)
        grant = max(min(wanted, most) - self.room, self.needed + self.reserved)
        return math.ceil(grant) if self.budget.unit is Unit.COUNT else quantities.rounded_up(grant)


def shortfalls(draft: Draft, trip: Trip) -> list[Shortfall]:
    """One for each budget rule of the trip's subject."""
    subject = draft.subject(trip.subject)
    found = []
    for budget in draft.policy.budgets:
        if budget.per != kind_of(trip.subject):
            continue
        meter = (subject and subject.meters.get(budget.slot)) or Meter()
        refused = trip.refused if trip.refused and budget.covers(trip.refused) else None
        if refused and budget.has_admitted(meter, refused):
            refused = None
        estimate = (budget.quantity(refused) or budget.least(refused)) if refused else 0
        last = [budget.quantity(one) for one in (trip.cause, trip.refused) if one and budget.covers(one)]
        for rule in budget.rules:
            over = (
                budget.read(meter, draft.now) - rule.limit - budget.granted(rule, meter, draft.now, refused)
            )
            found.append(Shortfall(budget, rule, over, over + estimate, meter.reserved, max(last, default=0)))
    return found


def plan(draft: Draft, trip: Trip, request: GrantRequest) -> dict[str, Quantity]:
    """What to add to each rule. Raises if that would leave a budget without room."""
    budgets = shortfalls(draft, trip)
    amounts = _by_rule(trip, budgets, request)
    lacking = [one for one in budgets if one.blocks and not _is_met(one, amounts.get(one.rule.name))]
    if lacking:
        needs = " and ".join(f'{one.budget.unit.show(one.needed)} on "{one.rule.name}"' for one in lacking)
        raise Conflict(
            f"{trip.subject} would trip again at once: it needs a grant of at least {needs}.",
            code="no_room",
            field="grant",
            needed={one.rule.name: quantities.text(one.needed) for one in budgets if one.blocks},
            suggested={one.rule.name: quantities.text(one.suggested) for one in budgets if one.blocks},
        )
    # A grant for one action is for the ask that was refused. Without one, it would admit something unseen.
    unbound = {one.rule.name for one in budgets if one.budget.per_action and trip.refused is None}
    return {name: amount for name, amount in amounts.items() if amount and name not in unbound}


def give(draft: Draft, trip: Trip, amounts: dict[str, Quantity]) -> None:
    subject = draft.edit_subject(trip.subject)
    for budget in draft.policy.budgets:
        for rule in budget.rules:
            if rule.name in amounts:
                meter = edit_meter(subject, budget.slot)
                budget.grant(rule, meter, amounts[rule.name], draft.now, trip.refused)


def _is_met(shortfall: Shortfall, amount: Quantity | None) -> bool:
    """A grant of 0 says "resume with what is left", which only overspending rules out."""
    if amount is None:
        return False
    return shortfall.overspent <= 0 if amount == 0 else amount >= shortfall.needed


def _by_rule(trip: Trip, budgets: list[Shortfall], request: GrantRequest) -> dict[str, Quantity]:
    names = [one.rule.name for one in budgets]
    if request is None:
        return {}
    if isinstance(request, dict):
        if unknown := [name for name in request if name not in names]:
            raise Invalid(f'"{unknown[0]}" is not a budget of {trip.subject}.', field="grant")
        return dict(request)
    if request == 0:
        return dict.fromkeys(names, 0)
    return dict.fromkeys(_meant(trip, budgets), request)


def _meant(trip: Trip, budgets: list[Shortfall]) -> list[str]:
    """The rules that a bare number is for. They share a unit, so that dollars never become tokens."""
    if blocking := [one for one in budgets if one.blocks]:
        signals = [one.budget.name for one in blocking]
        signal = trip.signal if trip.signal in signals else signals[0]
        return [one.rule.name for one in blocking if one.budget.name == signal]
    names = [one.rule.name for one in budgets]
    if trip.rule in names:
        return [trip.rule]
    if len(names) > 1:
        raise Invalid(f"Say which budget the grant is for: {', '.join(names)}.", field="grant")
    return names
