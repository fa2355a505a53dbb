"""Finds the model calls that have two spans, as when an SDK and an instrumentation both make one."""

from collections import defaultdict

from msgspec import Struct


class Entry(Struct, kw_only=True, gc=False):
    """What stays in memory of one span that gives a report. Ids are hashed, to keep it small."""

    offset: int  # of its fields in the export's file
    size: int
    ended_ns: int
    started_ns: int = 0
    model_action: str | None = None
    span: int = 0
    parent: int = 0
    response: int | None = None  # the provider's id for its answer
    output: int | None = None  # tokens; None if it has no usage
    outer: "Entry | None" = None  # the other span of its call, which knows the agent and the run better
    is_twin: bool = False  # another span stands for its call
    shares_response: bool = False  # with another call, so that the id tells nothing


def mark_twins(entries: list[Entry]) -> None:
    """`entries` is in the order in which the spans ended, so inner spans come before outer ones."""
    calls = [entry for entry in entries if entry.model_action]
    _by_parent(calls)
    _by_response([entry for entry in calls if entry.response is not None and not entry.is_twin])


def _by_parent(calls: list[Entry]) -> None:
    """A model span directly around others repeats them, unless it has an answer or tokens of its own."""
    children = defaultdict(list)
    for entry in calls:
        if entry.parent != entry.span:
            children[entry.parent].append(entry)
    for outer in calls:
        inner = [one for one in children.pop(outer.span, ()) if _may_be_same(one, outer)]
        if not inner or outer.is_twin:
            continue
        if outer.output is not None and all(one.output is None for one in inner):
            inner[-1].is_twin = True
        elif (outer.output or 0) <= sum(one.output or 0 for one in inner) and not all(
            one.is_twin and one.ended_ns >= outer.ended_ns for one in inner
        ):
            outer.is_twin = True
            for one in inner:
                one.outer = outer


def _may_be_same(inner: Entry, outer: Entry) -> bool:
    is_other_answer = None not in (inner.response, outer.response) and inner.response != outer.response
    return inner.model_action == outer.model_action and not is_other_answer


def _by_response(calls: list[Entry]) -> None:
    """Some instrumentations start a trace of their own. Then the spans share only their answer and time."""
    latest: dict[int | None, Entry] = {}
    for entry in calls:
        inner = latest.get(entry.response)
        if inner is None:
            latest[entry.response] = entry
        elif not 0 < entry.started_ns <= inner.started_ns:
            inner.shares_response = entry.shares_response = True
            latest[entry.response] = entry
        elif inner.output is None:
            inner.is_twin, entry.shares_response = True, inner.shares_response
            latest[entry.response] = entry
        else:
            entry.is_twin, inner.outer = True, entry
