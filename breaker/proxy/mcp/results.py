"""An MCP server's response to a tool call, as the report that settles its permit."""

from breaker.engine.commands import Report
from breaker.proxy import reports
from breaker.proxy.formats.base import Json, text_of


def of_response(permit: str, response: Json) -> Report:
    result = response.get("result")
    if not isinstance(result, dict):
        return reports.failed(permit, response.get("error") or "The server answered without a result.")
    if result.get("resultType") == "input_required":
        return reports.never_ran(permit)  # The same call comes back with the input, and counts then.
    text = text_of(result.get("content") or result.get("structuredContent") or result.get("task"))
    if result.get("isError") is True:
        return reports.failed(permit, text or "The tool failed.")
    return reports.succeeded(permit, text)
