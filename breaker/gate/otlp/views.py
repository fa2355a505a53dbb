"""POST /v1/traces."""

from functools import partial

from breaker.engine.commands import Report, Reports
from breaker.engine.errors import BreakerError, Invalid
from breaker.gate.committer import BATCH_ACTIONS
from breaker.gate.http import Request, Response
from breaker.gate.otlp import wire
from breaker.gate.otlp.spans import reports_from
from breaker.gate.views import Services


class UnsupportedType(Invalid):
    status = 415


async def traces(services: Services, request: Request) -> Response:
    content_type = _header(request, b"content-type").partition(";")[0].strip()
    answer_type = wire.PROTOBUF if content_type == wire.PROTOBUF else wire.JSON
    headers = ((b"content-type", answer_type.encode()),)
    try:
        caller = await services.callers.identify(request)
        if content_type != answer_type:
            raise UnsupportedType(f"Content-Type must be {wire.PROTOBUF} or {wire.JSON}.")
        body, encoding = await request.body(), _header(request, b"content-encoding")
        # Whatever its size, since a small body may unpack to a large one.
        reports, problems = await services.parse_aside(partial(_read, encoding, content_type), body, caller)
        # At least once, even with nothing to record: that is where a revoked token is noticed.
        for start in range(0, max(len(reports), 1), BATCH_ACTIONS):
            await services.committer.submit(
                caller, Reports(reports[start : start + BATCH_ACTIONS], caller.pinned_agent)
            )
    except BreakerError as error:
        usual = Response.of_error(error)
        others = tuple(header for header in usual.headers if header[0] != b"content-type")
        return Response(error.status, wire.write_status(error.detail, answer_type), headers + others)
    return Response(200, wire.write_response(problems, answer_type), headers)


def _header(request: Request, name: bytes) -> str:
    return request.headers.get(name, b"").decode("latin-1").strip().lower()


def _read(
    encoding: str, content_type: str, body: bytes, pinned_agent: str | None
) -> tuple[list[Report], list[str]]:
    return reports_from(wire.read_spans(wire.inflate(body, encoding), content_type), pinned_agent)
