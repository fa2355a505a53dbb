"""The engine's answers as agents get them."""

from hashlib import blake2b
from typing import Any

from breaker.engine import clock
from breaker.engine.answers import Permit, Receipt, Refusal
from breaker.engine.notes import note_for_model
from breaker.engine.quantities import text
from breaker.gate.http import JSON, Response, encode
from breaker.store import links

LOCKED = 423


def permit(answer: Permit) -> Response:
    warnings = [
        {"rule": near.rule, "subject": near.subject, "used": text(near.used), "limit": text(near.limit)}
        for near in answer.warnings
    ]
    body = {
        "allowed": True,
        "id": answer.id,
        "expires_at": clock.rfc3339(answer.expires_at),
        "probe": answer.probe,
        "warnings": warnings,
    }
    if warnings:
        body["note"] = note_for_model(answer.warnings)
    if answer.observing:
        body["mode"] = "observe"
    return Response(200, encode(body))


def refusal(answer: Refusal) -> Response:
    wait = answer.retry_after_seconds
    headers = JSON if wait is None else (*JSON, (b"retry-after", b"%d" % wait))
    return Response(answer.status, encode(_refusal(answer)), headers)


def receipt(answer: Receipt, strict: bool) -> Response:
    body = {
        "recorded": answer.recorded,
        "duplicates": answer.duplicates,
        "unknown": answer.unknown,
        "allowed": not answer.stops,
        "stops": [_refusal(stop) for stop in answer.stops],
    }
    if answer.warnings and not answer.stops:
        body["note"] = note_for_model(answer.warnings)
    return Response(LOCKED if strict and answer.stops else 200, encode(body))


def status(stops: list[Refusal], kills: dict[str, clock.Instant], strict: bool) -> tuple[Response, str]:
    """With its version: a digest of the answer, so that every server process gives the same one.

    It covers when each kill began, or one that is released and pulled again at once would go unnoticed.
    """
    body = {"allowed": not stops, "stops": [_refusal(stop) for stop in stops], "kills": list(kills)}
    version = blake2b(encode((stops, kills)), digest_size=8).hexdigest()
    headers = (*JSON, (b"cache-control", b"no-store"))
    code = LOCKED if strict and stops else 200
    return Response(code, encode({**body, "version": version}), headers), version


def link_to(answer: Refusal) -> str:
    """The console's page for a refusal."""
    if answer.trip:
        return links.trip(answer.trip)
    if answer.hold:
        return links.hold(answer.hold)
    return links.kills() if answer.reason == "killed" else links.home()


def _refusal(answer: Refusal) -> dict[str, Any]:
    return {
        "allowed": False,
        "reason": answer.reason,
        "subject": answer.subject,
        "rule": answer.rule,
        "trip": answer.trip,
        "detail": answer.detail,
        "url": link_to(answer),
    } | ({"hold": answer.hold} if answer.hold else {})
