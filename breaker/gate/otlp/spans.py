"""An export's GenAI spans, as reports of actions that never asked."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import IO, Any

import msgspec

from breaker.engine.commands import Report
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import MAX_BODY_BYTES, parse_report
from breaker.gate.committer import BATCH_ACTIONS
from breaker.gate.otlp import conventions
from breaker.gate.otlp.twins import Entry, mark_twins
from breaker.gate.otlp.wire import Span

SHORTEST_UNIQUE_RESPONSE_ID = 20  # some local servers count their answers, or give all of them one id


class Export:
    """The reports' fields wait in a file, so that a large export is in memory only while it is read."""

    def __init__(self, file: IO[bytes], pinned_agent: str | None) -> None:
        self._file = file
        self._pinned_agent = pinned_agent
        self._entries: list[Entry] = []
        self.spans = 0
        self.accepted = 0
        self.rejected = 0
        self.problem = ""  # with the first span that was rejected

    def read(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self.spans += 1
            if not span.attributes or (work := conventions.work_of(span.attributes)) is None:
                continue
            if span.trace_id and span.span_id:
                self._entries.append(self._keep(span, work))
            else:
                self._reject(span.span_id, "It needs a trace id and a span id.")
        self._entries.sort(key=lambda entry: entry.ended_ns)
        mark_twins(self._entries)

    def batches(self) -> Iterator[list[Entry]]:
        """In the order in which the spans ended. There is at least one, perhaps empty."""
        batch: list[Entry] = []
        size = 0
        for entry in (entry for entry in self._entries if not entry.is_twin):
            if len(batch) == BATCH_ACTIONS or size > MAX_BODY_BYTES:
                yield batch
                batch, size = [], 0
            batch.append(entry)
            size += entry.size
        yield batch

    def reports(self, batch: list[Entry]) -> list[Report]:
        reports = []
        for entry in batch:
            fields = self._fields(entry)
            span_id = fields["id"].rpartition("-")[2]
            try:
                reports.append(self._report(entry, fields))
            except BreakerError as error:
                self._reject(span_id, error.detail)
        self.accepted += len(reports)
        return reports

    def _keep(self, span: Span, work: dict[str, Any]) -> Entry:
        entry = Entry(offset=self._file.tell(), size=0, ended_ns=span.ended_ns)
        fields = _context(span, self._pinned_agent) | work
        if "usage" in work:
            entry.model_action, entry.started_ns = work["action"], span.started_ns
            entry.span, entry.parent = (
                hash((span.trace_id, span.span_id)),
                hash((span.trace_id, span.parent_id)),
            )
            if usage := work["usage"]:
                entry.output = output if isinstance(output := usage.get("output"), int) else 0
            elif conventions.was_refused(span.attributes, span.error):
                fields["cost"] = 0
            if response := conventions.response_id(span.attributes):
                entry.response, fields["response"] = hash(response), response
        entry.size = self._file.write(msgspec.json.encode(fields))
        return entry

    def _fields(self, entry: Entry) -> dict[str, Any]:
        self._file.seek(entry.offset)
        fields: dict[str, Any] = msgspec.json.decode(self._file.read(entry.size))
        return fields

    def _report(self, entry: Entry, fields: dict[str, Any]) -> Report:
        response = fields.pop("response", "")
        if entry.outer:
            outer = self._fields(entry.outer)
            fields |= {name: outer[name] for name in ("agent", "run", "turn") if outer[name]}
        if entry.model_action is None:
            fields = conventions.unwrap(fields)
        report = parse_report(fields, self._pinned_agent)
        usage = report.figures.usage
        if usage and len(response) >= SHORTEST_UNIQUE_RESPONSE_ID and not entry.shares_response:
            # The call's other span gets this id too, even if it comes in another export or to another server.
            call = f"{self._pinned_agent}\n{response}\n{fields['usage'].get('output')}"
            report.id = f"otlp-{blake2b(call.encode(), digest_size=16).hexdigest()}"
        report.id_is_unique = True
        return report

    def _reject(self, span_id: str, detail: str) -> None:
        self.rejected += 1
        self.problem = self.problem or f"Span {span_id[:16]!a}: {detail}"


def _context(span: Span, pinned_agent: str | None) -> dict[str, Any]:
    def first(keys: tuple[str, ...]) -> Any:
        holders = (span.attributes, span.resource)
        found = (conventions.first(one, (key,)) for key in keys for one in holders if key in one)
        return next(filter(None, found), None)

    error = span.error or conventions.first(span.attributes, conventions.ERROR)
    # Frameworks start a trace for each message of a conversation. A lone span's trace says nothing.
    answers_a_message = span.parent_id and first(conventions.CONVERSATION)
    return {
        "id": f"otlp-{span.trace_id}-{span.span_id}",  # Exporters send a span again after a time-out.
        "at": span.ended_ns or None,
        "agent": pinned_agent or first(conventions.AGENT),
        "run": first(conventions.RUN) or span.trace_id,
        "turn": first(conventions.TURN) or (span.trace_id if answers_a_message else None),
        "outcome": "error" if error or span.error is not None else "ok",
        "error": error,
    }
