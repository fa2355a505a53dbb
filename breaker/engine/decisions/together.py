"""Asks that are granted all together or not at all, such as the tool calls of one answer."""

from msgspec.structs import replace

from breaker.engine.answers import Permit, Permits, Refusal
from breaker.engine.commands import Ask, Asks
from breaker.engine.decisions import asks, links
from breaker.engine.decisions.draft import Draft
from breaker.engine.state.links import Link


def ask(draft: Draft, command: Asks) -> Permits | Refusal:
    """After a refusal, the other asks have counted nothing and used no approval."""
    permits: list[Permit] = []
    approved: set[str] = set()  # the bindings of the approvals used so far
    for item in command.items:
        draft.now += bool(permits)  # every action gets a number of its own
        answer = asks.ask(draft, item)
        if isinstance(answer, Refusal):
            return _refuse(draft, item, answer, approved) if permits else answer
        permits.append(answer)
        action = draft.writes.actions[answer.id]
        if action.hold:
            approved.add(action.binding())
        for key in item.links:
            links.add(draft, key, Link(action.id, action.agent, action.run, action.turn))
    policy, first = draft.policy, draft.writes.actions[permits[0].id]
    return Permits(permits, policy.tell_model, policy.pinned_for(first) if policy.pinned else ())


def _refuse(draft: Draft, item: Ask, refusal: Refusal, approved: set[str]) -> Refusal:
    """Drops the earlier permits. A refusal that they alone caused is final, since no wait would lift it."""
    hold = draft.writes.holds.get(refusal.hold or "")
    if hold and hold.binding in approved:
        draft.discard()
        return _final(
            refusal, f"One approval admits one call of {item.call.action}; make them one at a time."
        )
    if draft.writes.actions or refusal.reason == "reserved":  # Other refusals have dropped them already.
        draft.discard()
        if isinstance(alone := asks.ask(draft, item), Refusal):
            return alone
        draft.discard()
        if refusal.reason == "reserved":
            rule = f'"{refusal.rule}" on {refusal.subject}'
            return _final(refusal, f"Together, these calls would go over {rule}; try fewer, or smaller ones.")
    return refusal


def _final(refusal: Refusal, detail: str) -> Refusal:
    return replace(refusal, reason="capped", detail=detail, hold=None, retry_after_seconds=None)
