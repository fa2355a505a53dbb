"""Reads the spans of an export in JSON. As in all of protobuf's JSON, null stands for a field's default."""

from collections.abc import Container, Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from breaker.gate.otlp import wire
from breaker.gate.otlp.wire import MAX_DEPTH, MAX_VALUE_BYTES, Allowance, Span

Item = TypeVar("Item")

_NULL = Raw(b"null")
_LONGEST_TEXT_BYTES = 1200  # of a key or an id, even if each character is escaped

_allowance: ContextVar[Allowance] = ContextVar("allowance")  # how the decoder's hooks find it


class _Message(Struct, rename="camel", gc=False):
    pass


class _AnyValue(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    bytes_value: bytes | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Array(_Message):
    values: list[_AnyValue] | None = None


class _Pair(_Message):
    key: str | None = None
    value: _AnyValue | None = None


class _Pairs(_Message):
    values: list[_Pair] | None = None


class _Counted(_Message):
    """The hook stops the decoder at the first value too many."""

    def __post_init__(self) -> None:
        _allowance.get().count_values()


class _Attribute(_Counted):
    key: Raw = _NULL
    value: Raw = _NULL


class _Status(_Message):
    code: Raw = _NULL
    message: Raw = _NULL


class _Span(_Message):
    trace_id: Raw = _NULL
    span_id: Raw = _NULL
    parent_span_id: Raw = _NULL
    start_time_unix_nano: Raw = _NULL
    end_time_unix_nano: int | None = None
    attributes: list[_Attribute] | None = None
    events: list[_Counted] | None = None
    links: list[_Counted] | None = None
    status: _Status | None = None


class _Resource(_Message):
    attributes: list[_Attribute] | None = None


class _ScopeSpans(_Message):
    spans: list[Raw] | None = None


class _ResourceSpans(_Message):
    resource: Raw = _NULL
    scope_spans: list[_ScopeSpans] | None = None


class _Request(_Message, Generic[Item]):
    resource_spans: list[Item] | None = None


class _CountedSpan(_Message):
    def __post_init__(self) -> None:
        _allowance.get().count("spans")


class _CountedScope(_Message):
    spans: list[_CountedSpan] | None = None

    def __post_init__(self) -> None:
        _allowance.get().count("scope groups")


class _CountedGroup(_Message):
    scope_spans: list[_CountedScope] | None = None

    def __post_init__(self) -> None:
        _allowance.get().count("resource groups")


def read_spans(body: bytearray, wanted: Container[str]) -> Iterator[Span]:
    text = memoryview(body)[3 if body.startswith(b"\xef\xbb\xbf") else 0 :]
    _allowance.set(Allowance())
    try:
        _decoder(_Request[_CountedGroup]).decode(text)  # refuses too many before any is read
        for group in _decoder(_Request[_ResourceSpans]).decode(text).resource_spans or ():
            _allowance.get().begin_span()
            holder = _decoder(_Resource | None).decode(group.resource)
            resource = _attributes(holder and holder.attributes, wanted)
            for scope in group.scope_spans or ():
                for span in scope.spans or ():
                    yield _span(span, resource, wanted)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise wire.malformed(wire.JSON, error) from None


def _span(text: Raw, resource: dict[str, Any], wanted: Container[str]) -> Span:
    _allowance.get().begin_span()
    span: _Span = _decoder(_Span).decode(text)
    error = None
    if span.status and _short(span.status.code) in (*wire.STATUS_ERROR, "2"):
        message = span.status.message
        is_long = len(message) > MAX_VALUE_BYTES
        error = wire.stand_in(memoryview(message)) if is_long else _decoder(str | None).decode(message) or ""
    started = _text(span.start_time_unix_nano)
    return Span(
        trace_id=_text(span.trace_id).lower(),
        span_id=_text(span.span_id).lower(),
        parent_id=_text(span.parent_span_id).lower(),
        started_ns=int(started) if started.isdecimal() else 0,
        ended_ns=span.end_time_unix_nano or 0,
        error=error,
        attributes=_attributes(span.attributes, wanted),
        resource=resource,
    )


def _attributes(pairs: list[_Attribute] | None, wanted: Container[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for pair in pairs or ():
        if (key := _text(pair.key)) not in wanted:
            continue
        if len(pair.value) > MAX_VALUE_BYTES:
            found[key] = wire.stand_in(memoryview(pair.value))
        else:
            found[key] = _value(_decode_value(pair.value), MAX_DEPTH)
    return found


def _value(holder: _AnyValue | None, depth: int) -> Any:
    if holder is None or depth == 0:
        return None
    if holder.array_value:
        items = holder.array_value.values or []
        _allowance.get().count_values(len(items))
        return [_value(item, depth - 1) for item in items]
    if holder.kvlist_value:
        pairs = holder.kvlist_value.values or []
        _allowance.get().count_values(len(pairs))
        return {pair.key or "": _value(pair.value, depth - 1) for pair in pairs}
    for value in (holder.string_value, holder.int_value, holder.bool_value, holder.double_value):
        if value is not None:
            return value
    return None if holder.bytes_value is None else holder.bytes_value.hex()


def _short(value: Raw) -> object:
    return _decode_any(value) if len(value) <= _LONGEST_TEXT_BYTES else None


def _text(value: Raw) -> str:
    """A short string or whole number as text, and anything else as ""."""
    decoded = _short(value)
    return str(decoded) if isinstance(decoded, str | int) else ""


@cache
def _decoder(expected: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(expected, strict=False)  # 64-bit numbers come as strings


_decode_any = msgspec.json.Decoder().decode
_decode_value = _decoder(_AnyValue | None).decode
