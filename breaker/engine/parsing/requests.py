"""The bodies of `POST permits` and `POST reports`."""

from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeAlias, get_args

from breaker.engine.commands import DEFAULT_TTL_SECONDS, Ask, Figures, Report, Reports
from breaker.engine.errors import BreakerError, Forbidden, Invalid
from breaker.engine.names import clean_label_key, clean_name
from breaker.engine.parsing.arguments import pack_arguments
from breaker.engine.parsing.bodies import decode_batch, decode_json
from breaker.engine.parsing.exporting import EXTRAS
from breaker.engine.pricing.usage import parse_usage
from breaker.engine.state.actions import Call, Kind, Outcome
from breaker.engine.state.content import Content
from breaker.engine.values import (
    is_absent,
    parse_choice,
    parse_count,
    parse_name,
    parse_quantity,
    parse_share,
    parse_time,
)
from breaker.engine.wording import echo, guess, quoted

Fields: TypeAlias = dict[str, Any]

MAX_ENTRIES = 16  # labels, or amounts
MAX_TTL_SECONDS = 24 * 60 * 60
ANOMALY_ID_PREFIX = "anomaly:"

_KINDS: tuple[Kind, ...] = ("tool", "model", "handoff")
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

_SHARED_FIELDS = frozenset({"id", "agent", "run", "turn", "action", "target", "labels"})
ASK_FIELDS = _SHARED_FIELDS | {
    "kind",
    "args",
    "attempt",
    "context",
    "cost",
    "tokens",
    "amounts",
    "usage",
    "ttl",
}
ANOMALY_FIELDS = _SHARED_FIELDS | {"at", "anomaly", "detail"}
REPORT_FIELDS = ASK_FIELDS | ANOMALY_FIELDS | {"outcome", "result", "error"}
_EXPORTED_FIELDS = REPORT_FIELDS | EXTRAS
_NOT_FOR_ANOMALIES = sorted(REPORT_FIELDS - ANOMALY_FIELDS)


def parse_ask(body: bytes, pinned_agent: str | None = None) -> Ask:
    return parse_decoded_ask(decode_json(body), pinned_agent)


def parse_decoded_ask(value: object, pinned_agent: str | None = None) -> Ask:
    fields = _known_fields(value, ASK_FIELDS, "An ask")
    call = _call(fields, pinned_agent)
    if not (call.agent and call.action):
        raise _required("action" if call.agent else "agent")
    return Ask(
        call=call,
        figures=_figures(fields),
        id=parse_name(fields.get("id"), "id"),
        ttl_seconds=_ttl(fields),
        arguments=pack_arguments(fields.get("args")),
    )


def parse_reports(body: bytes, pinned_agent: str | None = None) -> Reports:
    value = decode_batch(body)
    if not isinstance(value, Iterator):
        return Reports([parse_report(value, pinned_agent)], pinned_agent)
    reports = []
    for index, item in enumerate(value):
        try:
            reports.append(parse_report(item, pinned_agent))
        except BreakerError as error:
            deque(value, maxlen=0)  # broken JSON or too many items further on is the better explanation
            raise type(error)(
                f"Report at index {index}: {error.detail}", field=error.field, index=index
            ) from None
    return Reports(reports, pinned_agent)


def parse_report(value: object, pinned_agent: str | None = None, *, exported: bool = False) -> Report:
    """One decoded report. With `exported`, it may also hold what `export_action` adds."""
    fields = _known_fields(value, _EXPORTED_FIELDS if exported else REPORT_FIELDS, "A report")
    call = _call(fields, pinned_agent)
    at = fields.get("at")
    report = Report(figures=_figures(fields), at=None if is_absent(at) else parse_time(at, "at"))
    if anomaly := parse_name(fields.get("anomaly"), "anomaly"):
        call.kind, call.anomaly = "anomaly", anomaly.lower()
        return _as_anomaly(report, call, fields)
    if not is_absent(fields.get("detail")):
        raise Invalid('detail belongs to an anomaly. For an action, use "result" or "error".', field="detail")
    report.id = parse_name(fields.get("id"), "id")
    if call.agent and call.action:
        report.call = call
        if "state" not in fields:  # an exported action has the facts that were read, and not its arguments
            report.arguments = pack_arguments(fields.get("args"))
    elif report.id is None:
        raise _required("action" if call.agent else "agent", ', unless "id" names a permit')
    elif call.action or not is_absent(fields.get("agent")):
        report.partial_call = call
    _ttl(fields)  # A report takes every field of an ask, so that one object can serve as both.
    report.result = _content(fields.get("result"))
    error = fields.get("error")
    report.error = Content.of(error) if error and not is_absent(error) else None
    report.outcome = parse_choice(fields.get("outcome"), "outcome", _OUTCOMES) or _implied_outcome(
        report, fields
    )
    return report


def parse_agent(value: object, pinned_agent: str | None) -> str:
    """The agent that is spoken for, or "" if nothing says."""
    agent = (parse_name(value, "agent") or pinned_agent or "").lower()
    if pinned_agent and agent != pinned_agent.lower():
        raise Forbidden(f"This token speaks only for the agent {quoted(pinned_agent)}.", field="agent")
    return agent


def parse_labels(value: object) -> dict[str, str]:
    labels = {}
    for key, field, item in _entries(value, "labels"):
        text = str(item).lower() if isinstance(item, bool) else item
        labels[clean_label_key(key, field)] = parse_name(text, field) or ""
    return labels


def _known_fields(value: object, known: frozenset[str], what: str) -> Fields:
    if not isinstance(value, dict):
        raise Invalid(f"{what} must be a JSON object.")
    if not known.issuperset(value):
        name = next(name for name in value if name not in known)
        raise Invalid(f"{what} has no field {quoted(name)}.{guess(name, known)}", field=echo(name))
    return value


def _required(field: str, unless: str = "") -> Invalid:
    return Invalid(f"{field} is required{unless}.", field=field)


def _call(fields: Fields, pinned_agent: str | None) -> Call:
    """Its agent and action are "" if they were left out."""
    call = Call(
        agent=parse_agent(fields.get("agent"), pinned_agent),
        action=(parse_name(fields.get("action"), "action") or "").lower(),
    )
    if "kind" in fields:
        call.kind = parse_choice(fields["kind"], "kind", _KINDS) or "tool"
    if "run" in fields:
        call.run = parse_name(fields["run"], "run")
    if "turn" in fields:
        call.turn = parse_name(fields["turn"], "turn")
    if "target" in fields and (target := parse_name(fields["target"], "target")):
        call.target = target.lower() if call.kind == "handoff" else target  # a hand-off's is an agent
    if "labels" in fields:
        call.labels = parse_labels(fields["labels"])
    if "args" in fields:
        call.args = _content(fields["args"])
    if "attempt" in fields and not is_absent(fields["attempt"]):
        call.attempt = parse_count(fields["attempt"], "attempt") or 1
    if "context" in fields and not is_absent(fields["context"]):
        call.context = parse_share(fields["context"], "context")
    return call


def _figures(fields: Fields) -> Figures:
    figures = Figures()
    if "cost" in fields and not is_absent(fields["cost"]):
        figures.cost = parse_quantity(fields["cost"], "cost")
    if "tokens" in fields and not is_absent(fields["tokens"]):
        figures.tokens = parse_count(fields["tokens"], "tokens")
    if "amounts" in fields:
        entries = _entries(fields["amounts"], "amounts")
        figures.amounts = {key: parse_quantity(item, field) for key, field, item in entries}
    if "usage" in fields:
        figures.usage = parse_usage(fields["usage"], priced=figures.cost is not None)
    return figures


def _entries(value: object, field: str) -> Iterator[tuple[str, str, object]]:
    """The entries of `labels` or `amounts` that are not absent: key, the field to blame, and value."""
    if is_absent(value) or value == []:  # PHP and Lua write an empty object as []
        return
    if not isinstance(value, dict):
        raise Invalid(f"{field} must be a JSON object.", field=field)
    if len(value) > MAX_ENTRIES:
        raise Invalid(f"{field} holds more than {MAX_ENTRIES} entries.", field=field)
    seen = set()
    for name, item in value.items():
        try:
            key = clean_name(name, "a key").lower()
        except Invalid as error:
            raise Invalid(f"In {field}, {error.detail}", field=field) from None
        if is_absent(item):
            continue
        if key in seen:
            raise Invalid(
                f"{field} holds {quoted(key)} twice, in different spellings.", field=f"{field}.{key}"
            )
        seen.add(key)
        yield key, f"{field}.{key}", item


def _ttl(fields: Fields) -> int | Decimal:
    if "ttl" not in fields or is_absent(fields["ttl"]):
        return DEFAULT_TTL_SECONDS
    seconds = parse_quantity(fields["ttl"], "ttl")
    if not 0 < seconds <= MAX_TTL_SECONDS:
        raise Invalid(f"ttl must be above 0 and at most {MAX_TTL_SECONDS:,} seconds.", field="ttl")
    return seconds if seconds % 1 else int(seconds)


def _content(value: object) -> Content | None:
    return None if value is None else Content.of(value)


def _implied_outcome(report: Report, fields: Fields) -> Outcome:
    if fields.get("state") in ("open", "lost"):
        return "cancelled"  # like an action that never reported: charged, and neither success nor error
    return "error" if report.error else "ok"


def _as_anomaly(report: Report, call: Call, fields: Fields) -> Report:
    if not call.agent:
        raise _required("agent")
    for name in _NOT_FOR_ANOMALIES:
        if not is_absent(fields.get(name)):
            raise Invalid(f"An anomaly takes no {name}. Send the action as a report of its own.", field=name)
    report.call = call
    report.id = _anomaly_id(fields.get("id"))
    report.result = None if is_absent(fields.get("detail")) else Content.of(fields["detail"])
    return report


def _anomaly_id(value: object) -> str | None:
    """A detector may use the id of the action that it saw, and must not settle that action."""
    name = parse_name(value.removeprefix(ANOMALY_ID_PREFIX) if isinstance(value, str) else value, "id")
    return name and ANOMALY_ID_PREFIX + name
