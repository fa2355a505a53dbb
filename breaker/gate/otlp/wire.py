"""OTLP's two encodings, protobuf and JSON, read into one kind of span and answered in kind."""

import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from msgspec import Struct, field
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1 import common_pb2

from breaker.engine.errors import Invalid, TooLarge
from breaker.engine.parsing import MAX_BODY_BYTES

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

MAX_SPANS = 10_000
MAX_DEPTH = 32
_WANTED = ("gen_ai.", "breaker.", "error.type", "service.name")
_STATUS_ERROR = (2, "STATUS_CODE_ERROR")


class Span(Struct, frozen=True):
    trace_id: str
    span_id: str
    ended_ns: int
    error: str | None  # The status message, perhaps blank, if the span failed.
    attributes: dict[str, Any]
    resource: dict[str, Any]


def inflate(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "deflate"):
        raise Invalid("Content-Encoding must be gzip or deflate.")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either header.
    try:
        inflated = inflater.decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error as error:
        raise Invalid(f"The body is not valid {encoding}: {error}") from None
    if len(inflated) > MAX_BODY_BYTES:
        raise TooLarge(f"Unpacked, the body is larger than {MAX_BODY_BYTES // 1024**2} MiB.")
    if not inflater.eof or inflater.unused_data:
        raise Invalid(f"The body is not one whole {encoding} stream.")
    return inflated


def read_spans(body: bytes, content_type: str) -> Iterator[Span]:
    """The JSON structs below have the attributes of the protobuf messages, so one walk serves both."""
    request: Any
    try:
        if content_type == PROTOBUF:
            request = ExportTraceServiceRequest.FromString(body)
        else:
            request = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=_Request, strict=False)
    except (DecodeError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"The body is not an OTLP trace export in {content_type}: {error}") from None
    if sum(len(scope.spans) for group in request.resource_spans for scope in group.scope_spans) > MAX_SPANS:
        raise TooLarge(f"An export holds at most {MAX_SPANS:,} spans.")
    for group in request.resource_spans:
        resource = _attributes(group.resource.attributes)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            failure = span.status.message if span.status.code in _STATUS_ERROR else None
            ids = _hex(span.trace_id), _hex(span.span_id)
            yield Span(*ids, span.end_time_unix_nano, failure, _attributes(span.attributes), resource)


def write_response(problems: list[str], content_type: str) -> bytes:
    """Success, or partial success with the first problem."""
    if content_type == PROTOBUF:
        response = ExportTraceServiceResponse()
        if problems:
            response.partial_success.rejected_spans = len(problems)
            response.partial_success.error_message = problems[0]
        return response.SerializeToString()
    partial = {"rejectedSpans": str(len(problems)), "errorMessage": problems[0]} if problems else None
    return msgspec.json.encode({"partialSuccess": partial} if partial else {})


def write_status(message: str, content_type: str) -> bytes:
    """A google.rpc.Status that holds only its message."""
    if content_type == PROTOBUF:
        # Both have a string as field 2, which saves a dependency for one line of protobuf.
        status = ExportTraceServiceResponse().partial_success
        status.error_message = message
        return status.SerializeToString()
    return msgspec.json.encode({"message": message})


def _hex(identifier: bytes | str) -> str:
    return identifier.hex() if isinstance(identifier, bytes) else identifier.lower()


def _attributes(pairs: Any) -> dict[str, Any]:
    return {pair.key: _value(pair.value, MAX_DEPTH) for pair in pairs if pair.key.startswith(_WANTED)}


def _value(holder: "common_pb2.AnyValue | _AnyValue", depth: int) -> Any:
    if isinstance(holder, _AnyValue):
        kind = next((name for name in holder.__struct_fields__ if getattr(holder, name) is not None), None)
    else:
        kind = holder.WhichOneof("value")
    if kind is None or depth == 0:
        return None
    value = getattr(holder, kind)
    if kind == "array_value":
        return [_value(item, depth - 1) for item in value.values]
    if kind == "kvlist_value":
        return {pair.key: _value(pair.value, depth - 1) for pair in value.values}
    return value.hex() if isinstance(value, bytes) else value


class _Message(Struct, rename="camel"):
    pass


class _AnyValue(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    bytes_value: bytes | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Pair(_Message):
    key: str = ""
    value: _AnyValue = field(default_factory=_AnyValue)


class _Array(_Message):
    values: list[_AnyValue] = []


class _Pairs(_Message):
    values: list[_Pair] = []


class _Status(_Message):
    code: int | str = 0
    message: str = ""


class _Span(_Message):
    trace_id: str = ""
    span_id: str = ""
    end_time_unix_nano: int = 0
    attributes: list[_Pair] = []
    status: _Status = field(default_factory=_Status)


class _ScopeSpans(_Message):
    spans: list[_Span] = []


class _Resource(_Message):
    attributes: list[_Pair] = []


class _ResourceSpans(_Message):
    resource: _Resource = field(default_factory=_Resource)
    scope_spans: list[_ScopeSpans] = []


class _Request(_Message):
    resource_spans: list[_ResourceSpans] = []
