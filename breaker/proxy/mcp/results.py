"""How a tool call ended, as the report that settles its permit."""

from breaker.engine.commands import Figures, Report
from breaker.engine.state.content import Content
from breaker.proxy.formats.base import Json, text_of


def of_response(permit: str, response: Json) -> Report:
    result = response.get("result")
    if not isinstance(result, dict):
        return failed(permit, response.get("error") or "The server answered without a result.")
    if (
        result.get("resultType") == "input_required"
    ):  # The same call comes back with the input, and counts then.
        return never_ran(permit)
    text = text_of(result.get("content") or result.get("structuredContent") or result.get("task"))
    if result.get("isError") is True:
        return failed(permit, text or "The tool failed.")
    return Report(id=permit, figures=Figures(), result=Content.of(text))


def failed(permit: str, error: object) -> Report:
    return Report(id=permit, figures=Figures(), outcome="error", error=Content.of(error))


def never_ran(permit: str) -> Report:
    return Report(id=permit, figures=Figures(), outcome="cancelled")


def interrupted(permit: str) -> Report:
    """It may have done its work. With no figure at all, its amounts would not stay counted."""
    return Report(id=permit, figures=Figures(tokens=0), outcome="cancelled")
