"""A fleet's running counts, for /metrics. They commit with its decisions, so all servers give the same."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from breaker.engine.answers import Answer, Permit, Permits, Receipt, Refusal
from breaker.engine.errors import BreakerError
from breaker.engine.state.events import Event

_decode = msgspec.json.Decoder(dict[str, int]).decode


def of(answers: Iterable[Answer | BreakerError]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for answer in answers:
        if isinstance(answer, Permit):
            counts["asks.allowed"] += 1
        elif isinstance(answer, Permits):
            counts["asks.allowed"] += len(answer.items)
        elif isinstance(answer, Refusal):
            counts[f"asks.{answer.reason}"] += 1
        elif isinstance(answer, Receipt):
            counts["reports.recorded"] += answer.recorded
            counts["reports.duplicate"] += answer.duplicates
            counts["reports.unknown"] += len(answer.unknown)
    return counts


def of_events(events: Iterable[Event]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for event in events:
        counts[f"events.{event.kind}"] += 1
        if "hold" in event.data and "waited_seconds" in event.data:
            counts["holds.waits"] += 1
            counts["holds.waited_seconds"] += event.data["waited_seconds"]
    return counts


def load(text: str) -> Counter[str]:
    return Counter(_decode(text))


def added(text: str, counts: Counter[str]) -> str:
    totals = _decode(text)
    for name, count in counts.items():
        totals[name] = totals.get(name, 0) + count
    return msgspec.json.encode(totals).decode()
