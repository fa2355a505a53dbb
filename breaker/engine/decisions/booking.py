"""Turning what an agent said into an action's record, and booking it on budgets and totals."""

from collections.abc import Iterator
from decimal import Decimal

from breaker.engine.clock import Instant
from breaker.engine.commands import Ask, Figures
from breaker.engine.decisions import budget_warnings
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.judging import Judge
from breaker.engine.names import new_id
from breaker.engine.policy.model import Policy
from breaker.engine.quantities import ZERO, Quantity
from breaker.engine.signals import Budget
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.editor import edit_meter
from breaker.engine.state.meters import Meter
from breaker.engine.state.subjects import Subject
from breaker.engine.state.totals import Totals


def new_action(draft: Draft, call: Call, action_id: str | None, at: Instant) -> Action:
    policy = draft.policy
    return Action(
        id=action_id or new_id(draft.now),
        number=draft.now,
        at=at,
        state="open",
        grade=policy.grade(call),
        cost=policy.default_cost if call.kind == "model" else ZERO,
        priced_by="default" if call.kind == "model" else None,
        agent=call.agent,
        action=call.action,
        kind=call.kind,
        run=call.run,
        opening=call.opening,
        turn=call.turn,
        target=call.target,
        labels=call.labels,
        args=call.args,
        attempt=call.attempt,
        context=call.context,
        anomaly=call.anomaly,
    )


def take_figures(policy: Policy, action: Action, figures: Figures) -> None:
    """Replace the quantities that were given, and leave the rest."""
    if usage := figures.usage:
        action.model, action.usage = usage.model, usage
        action.tokens = usage.input + usage.output
    if figures.cost is not None:
        action.cost, action.fallback_price = figures.cost, False
        action.priced_by = "agent"
    elif usage:
        action.cost, action.fallback_price = policy.price(usage, action.at)
        action.priced_by = "usage"
    if figures.tokens is not None:
        action.tokens = figures.tokens
        if action.usage and not usage:  # the ask's estimate no longer describes the call
            action.usage, action.priced_by = None, "agent"
    if figures.amounts:
        kept = {name: action.amounts[name] for name in action.from_arguments}
        action.amounts = {**action.amounts, **figures.amounts, **kept}


def estimated_cost(draft: Draft, ask: Ask) -> Decimal:
    action = new_action(draft, ask.call, ask.id, draft.now)
    take_figures(draft.policy, action, ask.figures)
    return action.cost


def reserve(judge: Judge, figures: Figures) -> None:
    """Hold an ask's estimates on its budgets."""
    step = judge.step
    for budget, subject, meter, estimate in _budgets_of(judge):
        observed = budget.read(meter, step.now) + estimate
        is_free = not estimate and budget.is_given(figures)
        room = 0 if estimate or is_free else budget.least(step.action)
        held = meter.reserved if estimate or room else 0  # what costs nothing is in nobody's way
        if observed + held >= budget.ignore_below or subject.warned:
            judge.compare(budget, subject, meter, observed, held, room=room, is_free=is_free)
        budget.reserve(meter, step.action)


def book(judge: Judge, earlier: Action | None) -> None:
    """Charge a settled or lost action, in place of what its `earlier` state reserved or was charged."""
    step = judge.step
    for budget, subject, meter, amount in _budgets_of(judge):
        if earlier:
            budget.undo(meter, earlier, step.now)
        budget.book(meter, step.action, step.now)
        observed = amount if budget.per_action else budget.read(meter, step.now)
        if observed >= budget.ignore_below or subject.warned:
            judge.compare(budget, subject, meter, observed)
        if not budget.per_action:
            budget_warnings.sample(meter, observed, step.now)
            if observed >= budget.ignore_below:
                budget_warnings.warn(judge, budget, meter, observed)


def _budgets_of(judge: Judge) -> Iterator[tuple[Budget, Subject, Meter, Quantity]]:
    """The budgets that cover the action, each with its meter ready to edit. What is free starts no meter."""
    step = judge.step
    for budget in judge.draft.policy.budgets:
        subject = step.rows.get(budget.per)
        if subject is None or not (budget.covers_all or budget.covers(step.action)):
            continue
        amount = budget.quantity(step.action)
        if amount or budget.slot in subject.meters:
            yield budget, subject, edit_meter(subject, budget.slot), amount
        elif step.action.state == "open" and budget.least(step.action):
            yield budget, subject, Meter(), amount


def record(step: Step, earlier: Action | None) -> None:
    """Store the action, and bring its subjects' histories up to date."""
    action = step.action
    step.editor.writes.actions[action.id] = action
    spend = ZERO if action.state == "open" else action.cost
    if earlier and earlier.state == "lost":
        spend -= earlier.cost
    added = Totals(int(earlier is None and action.kind != "anomaly"), int(action.failed), spend)
    at, now, number = action.booked_at or action.at, step.now, action.number
    for per, subject in step.rows.items():
        subject.seen_at = now
        subject.add_to_totals(per, at, added)
        if earlier is None:
            subject.add_to_recent(number)
            if at < subject.first_at:
                subject.first_at = at
    if action.run and earlier is None:
        step.rows["run"].agent = action.agent
