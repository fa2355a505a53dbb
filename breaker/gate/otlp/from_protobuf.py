"""Reads the spans of an export in protobuf.

The library builds every message before any can be counted, so the outer ones are split here, by the field
numbers in OTLP's trace.proto, and the library decodes single attributes.
"""

from collections.abc import Container, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from breaker.gate.otlp import wire
from breaker.gate.otlp.wire import MAX_DEPTH, MAX_VALUE_BYTES, Allowance, Span

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_LONGEST_KEY = _LONGEST_ID = 200


def _tag(number: int, wire_type: int = _BYTES) -> int:
    return number << 3 | wire_type


_RESOURCE_SPANS = _RESOURCE = _RESOURCE_ATTRIBUTES = _KEY = _TRACE_ID = _tag(1)
_SCOPE_SPANS = _SPANS = _VALUE = _SPAN_ID = _tag(2)
_PARENT_ID, _ATTRIBUTES, _STATUS = _tag(4), _tag(9), _tag(15)
_STARTED, _ENDED = _tag(7, _FIXED64), _tag(8, _FIXED64)


def read_spans(body: bytearray, wanted: Container[str]) -> Iterator[Span]:
    reader = _Reader(body, wanted)
    try:
        reader.check_counts()
        yield from reader.spans()
    except (DecodeError, UnicodeError) as error:
        raise wire.malformed(wire.PROTOBUF, error) from None
    except IndexError:
        raise wire.malformed(wire.PROTOBUF, "it ends inside a field") from None


class _Reader:
    """A message is known by where it starts and ends in the body."""

    def __init__(self, body: bytearray, wanted: Container[str]) -> None:
        self._body = body
        self._view = memoryview(body)
        self._wanted = wanted
        self._allowance = Allowance()

    def check_counts(self) -> None:
        """Refuse an export with too many spans or groups before any of them is read."""
        for group in self._parts(0, len(self._body), _RESOURCE_SPANS, "resource groups"):
            for scope in self._parts(*group, _SCOPE_SPANS, "scope groups"):
                for _ in self._parts(*scope, _SPANS, "spans"):
                    pass

    def spans(self) -> Iterator[Span]:
        for group in self._only(0, len(self._body), _RESOURCE_SPANS):
            resource: dict[str, Any] = {}
            self._allowance.begin_span()
            for message in self._only(*group, _RESOURCE):
                for tag, start, end in self._fields(*message):
                    self._allowance.count_values()
                    if tag == _RESOURCE_ATTRIBUTES:
                        self._add_attribute(resource, start, end)
            for scope in self._only(*group, _SCOPE_SPANS):
                for message in self._only(*scope, _SPANS):
                    yield self._span(*message, resource)

    def _span(self, start: int, end: int, resource: dict[str, Any]) -> Span:
        self._allowance.begin_span()
        span, view = Span(resource=resource), self._view
        for tag, first, last in self._fields(start, end):
            self._allowance.count_values()
            if tag == _ATTRIBUTES:
                self._add_attribute(span.attributes, first, last)
            elif tag == _TRACE_ID:
                span.trace_id = view[first:last][:_LONGEST_ID].hex()
            elif tag == _SPAN_ID:
                span.span_id = view[first:last][:_LONGEST_ID].hex()
            elif tag == _PARENT_ID:
                span.parent_id = view[first:last][:_LONGEST_ID].hex()
            elif tag == _STARTED:
                span.started_ns = int.from_bytes(view[first:last], "little")
            elif tag == _ENDED:
                span.ended_ns = int.from_bytes(view[first:last], "little")
            elif tag == _STATUS and last - first > MAX_VALUE_BYTES:
                span.error = wire.stand_in(view[first:last])  # only an error has a message
            elif tag == _STATUS:
                status = Status.FromString(bytes(view[first:last]))
                span.error = status.message if status.code in wire.STATUS_ERROR else None
        return span

    def _add_attribute(self, attributes: dict[str, Any], start: int, end: int) -> None:
        key, value = "", self._view[:0]
        for index, (tag, first, last) in enumerate(self._fields(start, end)):
            if tag == _KEY and last - first <= _LONGEST_KEY:
                key = self._body[first:last].decode()
                if key not in self._wanted:
                    return
            elif tag == _VALUE:
                value = self._view[first:last]
            if index > 1:
                self._allowance.count_values()
        if key and len(value) > MAX_VALUE_BYTES:
            attributes[key] = wire.stand_in(value)
        elif key:
            attributes[key] = self._value(AnyValue.FromString(bytes(value)), MAX_DEPTH)

    def _value(self, holder: AnyValue, depth: int) -> Any:
        kind = holder.WhichOneof("value")
        if kind is None or depth == 0:
            return None
        value = getattr(holder, kind)
        if kind not in ("array_value", "kvlist_value"):
            return value.hex() if isinstance(value, bytes) else value
        self._allowance.count_values(len(value.values))
        if kind == "array_value":
            return [self._value(item, depth - 1) for item in value.values]
        return {pair.key: self._value(pair.value, depth - 1) for pair in value.values}

    def _parts(self, start: int, end: int, wanted: int, name: str) -> Iterator[tuple[int, int]]:
        """Like `_only`, but it counts what it passes. A group has two fields of its own."""
        others = 0
        for tag, first, last in self._fields(start, end):
            if tag == wanted:
                self._allowance.count(name)
                yield first, last
            elif (others := others + 1) > 2:
                self._allowance.count("unknown fields")

    def _only(self, start: int, end: int, wanted: int) -> Iterator[tuple[int, int]]:
        return ((first, last) for tag, first, last in self._fields(start, end) if tag == wanted)

    def _fields(self, at: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each field of a message: its tag, and where its value starts and ends."""
        while at < end:
            tag, at = self._varint(at)
            wire_type = tag & 7
            if wire_type == _BYTES:
                size, at = self._varint(at)
            elif wire_type == _VARINT:
                size = self._varint(at)[1] - at
            elif wire_type in (_FIXED64, _FIXED32):
                size = 8 if wire_type == _FIXED64 else 4
            else:
                raise DecodeError("a field has an unknown type")
            if at + size > end or tag < _tag(1, _VARINT):
                raise DecodeError("a field is cut off or has no number")
            yield tag, at, at + size
            at += size

    def _varint(self, at: int) -> tuple[int, int]:
        """The number, and where it ends."""
        if (value := self._body[at]) < 0x80:
            return value, at + 1
        value = 0
        for index in range(10):
            byte = self._body[at + index]
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return value, at + index + 1
        raise DecodeError("a number is too long")
