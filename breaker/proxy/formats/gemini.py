"""Google's Gemini. Its calls may have no id, and clients invent some, so results match by name and order."""

from collections.abc import Iterator
from typing import Any

from breaker.proxy import jsontext
from breaker.proxy.formats.base import (
    Answer,
    Event,
    Format,
    Human,
    Json,
    Step,
    ToolCall,
    ToolResult,
    list_of,
    text_of,
)
from breaker.proxy.problems import Problem, UpstreamFailed

_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
}


class GeminiAnswer(Answer):
    markers = (b"{",)  # Any event may hold the last usage.
    output_field = "candidatesTokenCount"
    ping = b"\n\n"  # A comment would break Gemini CLI's parser.

    def read_whole(self, body: Any) -> None:
        """Without `alt=sse`, a stream is one JSON list of its chunks."""
        for chunk in body if isinstance(body, list) else [body]:
            self.read_part(chunk)

    def read_part(self, event: Json) -> Event:
        self._note(event.get("modelVersion"), event.get("usageMetadata"))
        if event.get("error"):
            return self._fail(event["error"])
        for candidate in event.get("candidates") or ():
            for part in (candidate.get("content") or {}).get("parts") or ():
                if call := part.get("functionCall"):
                    if call.get("partialArgs") or call.get("willContinue"):
                        raise UpstreamFailed("sent a tool call's arguments in pieces, which cannot be judged")
                    self._calls[len(self._calls)] = _call_of(call)
            if queries := (candidate.get("groundingMetadata") or {}).get("webSearchQueries"):
                self.beside_usage["web_searches"] = len(queries)
            self.finished |= bool(candidate.get("finishReason"))
        self.finished |= bool((event.get("promptFeedback") or {}).get("blockReason"))
        return Event.CLOSING if self.finished else Event.CALL if self._calls else Event.TEXT


class Gemini(Format):
    answer = GeminiAnswer
    error_pause_seconds = 0.05  # Its JavaScript clients see an error only in a network read of its own.

    def steps(self, body: Json) -> Iterator[Step]:
        unanswered: dict[str, list[ToolCall]] = {}  # by name
        role = None
        for content in _listed(body["contents"]):
            parts, previous, role = _listed(content.get("parts")), role, content.get("role")
            if role == "model":
                unanswered = unanswered if previous == "model" else {}
                yield None
                for call in map(_call_of, _all(parts, "functionCall", "function_call")):
                    unanswered.setdefault(call.name, []).append(call)
                    yield call
            elif results := _all(parts, "functionResponse", "function_response"):
                for result in results:
                    if calls := unanswered.get(result["name"]):
                        yield _result_of(calls.pop(0), result)
            else:
                yield Human(text_of(parts))

    def streams(self, body: Json, query: bytes) -> bool:
        return b"alt=sse" in query

    def output_limit(self, body: Json) -> Any:
        config = body.get("generationConfig") or body.get("generation_config") or {}
        return config.get("maxOutputTokens") or config.get("max_output_tokens")

    def pin(self, body: Json, text: str) -> None:
        if body.get("cachedContent") or body.get("cached_content"):  # It forbids a system instruction.
            body["contents"] = [{"role": "user", "parts": [{"text": text}]}, *_listed(body["contents"])]
            return
        field = "system_instruction" if "system_instruction" in body else "systemInstruction"
        system = body.get(field) or {}
        body[field] = {**system, "parts": [*_listed(system.get("parts")), {"text": text}]}

    def tell(self, body: Json, note: str) -> None:
        """As a turn of its own: one with results must have exactly as many parts as there were calls."""
        contents = _listed(body["contents"])
        if contents and contents[-1].get("role") != "model":
            body["contents"] = [*contents, {"role": "user", "parts": [{"text": note}]}]

    def error(self, problem: Problem) -> Json:
        status = _STATUSES.get(
            problem.status, "FAILED_PRECONDITION" if problem.reason else "INVALID_ARGUMENT"
        )
        return {"error": {"code": problem.status, "message": problem.message, "status": status}}

    def error_event(self, problem: Problem) -> bytes:
        """Bare JSON: Gemini CLI ignores an error that comes as an event."""
        error = self.error(problem)
        if not problem.is_upstreams_fault:
            error["error"] |= {"code": 400, "status": "FAILED_PRECONDITION"}
        return jsontext.dumps(error) + b"\n"


def _listed(value: object) -> list[Json]:
    """Gemini takes one object where it wants a list."""
    return [value] if isinstance(value, dict) else list_of(value or [])


def _all(parts: list[Json], name: str, other_spelling: str) -> list[Json]:
    return [found for part in parts if (found := part.get(name) or part.get(other_spelling))]


def _call_of(call: Json) -> ToolCall:
    return ToolCall("", call["name"], call.get("args") or {})


def _result_of(call: ToolCall, result: Json) -> ToolResult:
    response = result.get("response") or {}
    only = next(iter(response.values())) if len(response) == 1 else None
    content = [only if isinstance(only, str) else text_of(response), *(result.get("parts") or ())]
    return ToolResult(call, content, bool(response.get("error")))
