"""An action ends: its agent reports it, or its permit is lost."""

from hashlib import blake2b

from msgspec.structs import replace

from breaker.engine.answers import NearLimit, Receipt
from breaker.engine.commands import Report, Reports
from breaker.engine.decisions import booking, breakers
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.facts import facts_of
from breaker.engine.decisions.judging import Judge
from breaker.engine.decisions.stops import may_be_stopped, stops
from breaker.engine.errors import Forbidden
from breaker.engine.names import FLEET, LONGEST_NAME
from breaker.engine.policy.model import Policy
from breaker.engine.quantities import ZERO
from breaker.engine.state.actions import Action, Call


def report(draft: Draft, command: Reports) -> Receipt:
    recorded = duplicates = 0
    unknown = []
    warnings: list[NearLimit] = []
    pinned = command.pinned_agent
    touched = [*Call(agent=pinned).subjects().values()] if pinned else [FLEET]
    for index, item in enumerate(command.items):
        draft.now += bool(index)  # every action gets a number of its own
        earlier = draft.action(item.id) if item.id else None
        if earlier and (own := _as_own_action(item, earlier)):
            item, earlier = own, draft.action(own.id or "")  # noqa: PLW2901
        if earlier and pinned and earlier.agent != pinned:
            raise Forbidden(f'This token may report only for the agent "{pinned}".', field="id", index=index)
        item = item if earlier else with_facts(draft.policy, item)  # noqa: PLW2901
        call = earlier or item.call
        if call is None:
            unknown.append(item.id or "")
            continue
        subjects = call.subjects()
        touched += subjects.values()
        if earlier and earlier.state == "settled":
            duplicates += 1
            continue
        if earlier:
            warnings = _settle(draft, earlier, item, subjects)
        else:
            warnings = _record_unasked(draft, call, item, subjects)
        if may_be_stopped(draft, subjects.values()):
            breakers.open_deferred(draft, subjects.values())
        recorded += 1
    stopped = stops(draft, dict.fromkeys(touched)) if may_be_stopped(draft, touched) else []
    return Receipt(recorded, duplicates, unknown, stopped, () if draft.policy.mode == "observe" else warnings)


def _as_own_action(item: Report, earlier: Action) -> Report | None:
    """The report under an id of its own, if it names another agent or action than the one under its id.

    Frameworks number their calls alike, as "call_1". The new id is the same each time that it is sent.
    """
    named = item.call or item.partial_call
    if named is None or item.id_is_unique:
        return None
    agent, action = named.agent or earlier.agent, named.action or earlier.action
    if agent == earlier.agent and action == earlier.action:
        return None
    digest = blake2b(f"{earlier.id}\n{agent}\n{action}".encode(), digest_size=8).hexdigest()
    own_id = f"{earlier.id[: LONGEST_NAME - len(digest) - 1]}~{digest}"
    return replace(item, id=own_id, call=item.call or replace(named, agent=agent, action=action))


def with_facts(policy: Policy, item: Report) -> Report:
    """A report of an action that never asked, with what the policy reads from its arguments."""
    if not policy.tools or item.call is None:
        return item
    facts = facts_of(policy, item.call, item)
    never_ran = item.outcome == "cancelled" and item.figures.empty
    return replace(item, call=facts.call, figures=item.figures if never_ran else facts.figures)


def lose(draft: Draft, permit: Action) -> None:
    """Charge a permit that was not reported in time its estimate."""
    action = replace(permit)
    action.state, action.booked_at = "lost", permit.expires_at
    action.booked_on = draft.policy.days.bucket(action.booked_at or draft.now)
    judge = Judge(draft, action, draft.now, action.subjects())
    booking.record(judge.step, permit)
    booking.book(judge, permit)
    _conclude(judge)


def _settle(draft: Draft, permit: Action, item: Report, subjects: dict[str, str]) -> list[NearLimit]:
    action = replace(permit)
    if not item.figures.empty or item.outcome == "cancelled":
        action.estimate = permit.figures()
    _end(draft, action, item)
    action.booked_at = permit.booked_at or draft.now  # a late report corrects the booking where it is
    judge = Judge(draft, action, draft.now, subjects)
    booking.record(judge.step, permit)
    booking.book(judge, permit)
    judge.count("on_report")
    _conclude(judge)
    return judge.warnings


def _record_unasked(draft: Draft, call: Call, item: Report, subjects: dict[str, str]) -> list[NearLimit]:
    at = draft.now if item.at is None else min(item.at, draft.now)
    action = booking.new_action(draft, call, item.id, at)
    _end(draft, action, item)
    judge = Judge(draft, action, at, subjects)
    booking.record(judge.step, None)
    if call.kind == "anomaly":
        action.outcome = None
        judge.count("on_anomaly")
    else:
        breakers.admit(draft, judge.step)
        booking.book(judge, None)
        judge.count("on_ask")
        judge.count("on_report")
    _conclude(judge)
    return judge.warnings


def _end(draft: Draft, action: Action, item: Report) -> None:
    action.state = "settled"
    action.outcome, action.result, action.error = item.outcome, item.result, item.error
    figures = item.figures
    if item.outcome == "cancelled" and figures.empty:
        action.cost, action.tokens, action.amounts, action.fallback_price = ZERO, 0, {}, False
        action.usage = action.priced_by = None
        return
    booking.take_figures(draft.policy, action, figures)
    if figures.cost is None and action.cost:
        action.cost_is_estimate = figures.usage is None or figures.usage.estimated


def _conclude(judge: Judge) -> None:
    """Rules come first: an action that fires one does not pass a probe."""
    if judge.fired:
        breakers.fire(judge.draft, judge.fired, refused=False)
    if judge.step.action.probes:
        breakers.record_probe_result(judge.draft, judge.step.action)
