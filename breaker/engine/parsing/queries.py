"""The query strings of the agent API."""

from urllib.parse import parse_qsl

from msgspec import Struct

from breaker.engine.errors import Invalid
from breaker.engine.parsing.requests import parse_agent, parse_labels
from breaker.engine.state.actions import Call
from breaker.engine.values import BOOLEANS, is_absent, parse_name, parse_quantity
from breaker.engine.wording import echo, guess, quoted

MAX_WAIT_SECONDS = 60

_MAX_PARAMETERS = 64
_STATUS_PARAMETERS = ("agent", "run", "action", "target", "labels.KEY", "version", "wait", "strict")


class StatusQuery(Struct, kw_only=True, gc=False):
    call: Call  # its agent is "" if none was named
    version: str | None = None
    wait_seconds: float = 0
    strict: bool = False


def parse_status(query: bytes, pinned_agent: str | None = None) -> StatusQuery:
    """A `wait` above the longest is cut to it: the caller only asks again sooner."""
    given = _parameters(query, _STATUS_PARAMETERS)
    labels = {
        name.removeprefix("labels."): value for name, value in given.items() if name.startswith("labels.")
    }
    call = Call(
        agent=parse_agent(given.get("agent"), pinned_agent),
        action=(parse_name(given.get("action"), "action") or "").lower(),
        run=parse_name(given.get("run"), "run"),
        target=parse_name(given.get("target"), "target"),
        labels=parse_labels(labels),
    )
    return StatusQuery(
        call=call,
        version=parse_name(given.get("version"), "version"),
        wait_seconds=_wait_seconds(given),
        strict=_strict(given),
    )


def parse_strict(query: bytes) -> bool:
    """Whether `?strict=1` is on. Other parameters are ignored, so that they cannot cost a report."""
    return bool(query) and _strict(dict(_pairs(query)))


def parse_wait(query: bytes) -> float:
    """How long an ask may stay open while it is held. Other parameters are ignored, as they always were."""
    return _wait_seconds(dict(_pairs(query))) if query else 0


def _wait_seconds(given: dict[str, str]) -> float:
    wait = given.get("wait")
    return 0 if is_absent(wait) else min(float(parse_quantity(wait, "wait")), MAX_WAIT_SECONDS)


def _pairs(query: bytes) -> list[tuple[str, str]]:
    try:
        text = query.decode("utf-8", "surrogateescape")
        return parse_qsl(
            text, keep_blank_values=True, errors="surrogateescape", max_num_fields=_MAX_PARAMETERS
        )
    except ValueError:
        raise Invalid(f"The query has more than {_MAX_PARAMETERS} parameters.") from None


def _parameters(query: bytes, known: tuple[str, ...]) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, value in _pairs(query):
        if name not in known and not name.startswith("labels."):
            raise Invalid(f"There is no parameter {quoted(name)}.{guess(name, known)}", field=echo(name))
        if given.setdefault(name, value) != value:
            raise Invalid(f"{quoted(name)} is given twice.", field=echo(name))
    return given


def _strict(given: dict[str, str]) -> bool:
    if "strict" not in given:
        return False
    strict = BOOLEANS.get(given["strict"].strip().lower() or "1")  # a bare `?strict` asks for it
    if strict is None:
        raise Invalid("strict must be 1 or 0.", field="strict")
    return strict
