"""POST /v1/traces."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, TypeVar

from breaker.engine.commands import Reports
from breaker.engine.errors import BreakerError, Invalid, TooLarge
from breaker.gate.callers import Caller
from breaker.gate.http import Request, Response
from breaker.gate.otlp import conventions, from_json, from_protobuf, wire
from breaker.gate.otlp.spans import Export
from breaker.gate.views import Services

Value = TypeVar("Value")

IN_MEMORY_BYTES = 256 * 1024  # of a body that waits; a longer one goes to a temporary file
SMALL_EXPORT_BYTES = 4 * wire.MIB  # unpacked; larger ones are read one at a time
NO_CALLS = "None of them is a model call or a tool call by the attributes that Breaker knows."

_READERS = {wire.PROTOBUF: from_protobuf.read_spans, wire.JSON: from_json.read_spans}


class UnsupportedType(Invalid):
    status = 415


async def traces(services: Services, request: Request) -> Response:
    answer_type = wire.PROTOBUF if _content_type(request) == wire.PROTOBUF else wire.JSON
    headers = ((b"content-type", answer_type.encode()),)
    try:
        caller = await services.callers.identify(request)
        try:
            export = await _record(services, request, caller)
        except (Invalid, TooLarge) as error:
            await services.otlp.note(caller.fleet_id, error.detail)
            raise
    except BreakerError as error:
        usual = Response.of_error(error)
        others = tuple(header for header in usual.headers if header[0] != b"content-type")
        return Response(error.status, wire.write_status(error.detail, answer_type), headers + others)
    if export.spans:
        await services.otlp.note(caller.fleet_id, None if export.accepted else export.problem or NO_CALLS)
    return Response(200, wire.write_response(export.rejected, export.problem, answer_type), headers)


async def _record(services: Services, request: Request, caller: Caller) -> Export:
    if _content_type(request) not in _READERS:
        raise UnsupportedType(f"Content-Type must be {wire.PROTOBUF} or {wire.JSON}.")

    def aside(work: Callable[[], Value]) -> Awaitable[Value]:
        return services.parser.run(caller.fleet_id, 0, work)  # no bytes wait in memory

    with SpooledTemporaryFile(IN_MEMORY_BYTES) as body, SpooledTemporaryFile(IN_MEMORY_BYTES) as fields:
        export = Export(fields, caller.pinned_agent)
        async with services.otlp.receive(request, caller.fleet_id, body), AsyncExitStack() as stack:
            if not await aside(partial(_read, request, body, export, SMALL_EXPORT_BYTES)):
                await stack.enter_async_context(services.otlp.large_export(caller.fleet_id))
                async with services.otlp.large_read:
                    if not await aside(partial(_read, request, body, export, wire.MAX_EXPORT_BYTES)):
                        raise wire.too_large()
            # At least once, even with nothing to record: that is where a revoked token is noticed.
            for batch in export.batches():
                reports = await aside(partial(export.reports, batch))
                await services.committer.submit(caller, Reports(reports, caller.pinned_agent))
    return export


def _read(request: Request, body: IO[bytes], export: Export, most_bytes: int) -> bool:
    """False, with nothing read, if the body unpacks to more than `most_bytes`."""
    unpacked = wire.unpack(body, _header(request, b"content-encoding"), most_bytes)
    if unpacked is None:
        return False
    try:
        export.read(_READERS[_content_type(request)](unpacked, conventions.WANTED))
    except BreakerError as error:
        # A traceback would keep the body in memory until the next collection of garbage.
        error.__traceback__ = error.__context__ = unpacked = None
        raise
    return True


def _content_type(request: Request) -> str:
    return _header(request, b"content-type").partition(";")[0].strip()


def _header(request: Request, name: bytes) -> str:
    return request.headers.get(name, b"").decode("latin-1").strip().lower()
