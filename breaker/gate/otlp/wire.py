"""What OTLP's two encodings share: the limits, the span that both are read into, and the answers.

Neither encoding is decoded whole. Two bytes can stand for an object of a hundred, so each is split into
spans first, and of each span only the attributes that we read are decoded.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from hashlib import blake2b
from typing import IO, Any

import msgspec
from msgspec import Struct
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from breaker.engine.errors import Invalid, TooLarge

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

MIB = 1024 * 1024
MAX_EXPORT_BYTES = 64 * MIB
MAX_SPANS = 100_000  # and as many groups of each kind, and as many values in one span
MAX_VALUES = 4_000_000  # in all: more than real spans could fit into the largest export
MAX_VALUE_BYTES = MIB  # a longer attribute is known by its digest
MAX_DEPTH = 32
STATUS_ERROR = (2, "STATUS_CODE_ERROR")


class Span(Struct, kw_only=True, gc=False):
    trace_id: str = ""
    span_id: str = ""
    parent_id: str = ""
    started_ns: int = 0
    ended_ns: int = 0
    error: str | None = None  # The status message, perhaps blank, if the span failed.
    attributes: dict[str, Any] = {}
    resource: dict[str, Any] = {}


class Allowance:
    """Counts the parts of one export as they are met, and refuses it at the first one too many."""

    def __init__(self) -> None:
        self._parts: Counter[str] = Counter()
        self._values = 0
        self._values_in_span = 0

    def count(self, part: str) -> None:
        self._parts[part] += 1
        if self._parts[part] > MAX_SPANS:
            raise TooLarge(f"An export holds at most {MAX_SPANS:,} {part}.")

    def begin_span(self) -> None:
        self._values += self._values_in_span
        self._values_in_span = 0
        if self._values > MAX_VALUES:
            raise TooLarge(f"An export holds at most {MAX_VALUES:,} attributes, events and other values.")

    def count_values(self, number: int = 1) -> None:
        self._values_in_span += number
        if self._values_in_span > MAX_SPANS:
            raise TooLarge(
                f"A span or group holds at most {MAX_SPANS:,} attributes, events and other values."
            )


def unpack(body: IO[bytes], encoding: str, most_bytes: int) -> bytearray | None:
    """None if it would be longer than `most_bytes`."""
    body.seek(0)
    unpacked = bytearray()
    is_plain = encoding in ("", "identity")
    for piece in iter(partial(body.read, MIB), b"") if is_plain else _inflate(body, encoding):
        unpacked += piece
        if len(unpacked) > most_bytes:
            return None
    return unpacked


def _inflate(body: IO[bytes], encoding: str) -> Iterator[bytes]:
    if encoding not in ("gzip", "deflate"):
        raise Invalid("Content-Encoding must be gzip or deflate.")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either header.
    try:
        while not inflater.eof:
            packed = inflater.unconsumed_tail or body.read(MIB)
            piece = inflater.decompress(packed, MIB)
            if not (packed or piece):
                break
            yield piece
    except zlib.error as error:
        raise Invalid(f"The body is not valid {encoding}: {error}") from None
    if not inflater.eof or inflater.unused_data or body.read(1):
        raise Invalid(f"The body is not one whole {encoding} stream.")


def too_large() -> TooLarge:
    return TooLarge(f"Unpacked, an export is at most {MAX_EXPORT_BYTES // MIB} MiB.")


def malformed(content_type: str, cause: object) -> Invalid:
    return Invalid(f"The body is not an OTLP trace export in {content_type}: {cause}")


def stand_in(value: memoryview) -> str:
    """For a value that is too long to decode. Equal values still compare equal."""
    return f"({len(value):,} bytes with the digest {blake2b(value, digest_size=16).hexdigest()})"


def write_response(rejected: int, problem: str, content_type: str) -> bytes:
    """Success, or partial success with the first problem."""
    if content_type == PROTOBUF:
        response = ExportTraceServiceResponse()
        if rejected:
            response.partial_success.rejected_spans = rejected
            response.partial_success.error_message = problem
        return response.SerializeToString()
    success = {"rejectedSpans": str(rejected), "errorMessage": problem}
    return msgspec.json.encode({"partialSuccess": success} if rejected else {})


def write_status(message: str, content_type: str) -> bytes:
    """A google.rpc.Status that holds only its message."""
    if content_type == PROTOBUF:
        # Both have a string as field 2, which saves a dependency for one line of protobuf.
        status = ExportTraceServiceResponse().partial_success
        status.error_message = message
        return status.SerializeToString()
    return msgspec.json.encode({"message": message})
