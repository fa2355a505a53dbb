"""What the proxy needs to know of a model request, read in one pass over its conversation."""

from collections import deque
from hashlib import sha256
from typing import Any

from breaker.engine.errors import Invalid
from breaker.engine.state.content import Content
from breaker.engine.values import parse_name
from breaker.proxy import jsontext
from breaker.proxy.formats import SHAPE_ERRORS, Format, ToolCall, ToolResult
from breaker.proxy.formats.base import digest
from breaker.proxy.results import without_reminders

CHARACTERS_PER_TOKEN = 4
ATTACHMENT_TOKENS = 1_500
# Not the whole of `max_tokens`: an estimate above a budget's limit trips it, and most answers are short.
EXPECTED_OUTPUT_TOKENS = 1_000
RECENT_RESULTS = 128

_ATTACHMENT_FIELDS = frozenset({"data", "file_data", "url", "image_url", "encrypted_content", "signature"})


class Prompt:
    def __init__(self, wire_format: Format, raw: bytes, model: str | None) -> None:
        """`model` is the one that the path names, if any."""
        self.format = wire_format
        self.raw = raw
        self.body = body = _json_object(raw)
        self.model = parse_name(model or body.get("model"), "model")
        self.digest = Content.of({"$digest": sha256(raw).hexdigest()})
        self.opening = ""  # the digest of the first human message
        self.turn: str | None = None
        self.first_call: ToolCall | None = None
        self.place = ""  # where the answer will stand: in which conversation, and after how many results
        self.results: deque[tuple[str, ToolResult]] = deque(maxlen=RECENT_RESULTS)  # with each call's place
        try:
            self.continues = wire_format.continues(body)
            self._read_conversation()
            self.input_tokens = _text_length(body) // CHARACTERS_PER_TOKEN + 1
            limit = wire_format.output_limit(body)
        except SHAPE_ERRORS:
            raise _malformed() from None
        known = isinstance(limit, int) and limit >= 0
        self.output_tokens = min(limit, EXPECTED_OUTPUT_TOKENS) if known else EXPECTED_OUTPUT_TOKENS

    def for_upstream(self, pinned: tuple[str, ...], note: str | None) -> bytes:
        """The agent's own bytes, unless something has to be added."""
        body = self.body
        try:
            changed = self.format.ask_for_usage(body)
            if pinned:
                self.format.pin(body, "\n\n".join(pinned))
            if note:
                self.format.tell(body, note)
        except SHAPE_ERRORS:
            raise _malformed() from None
        return jsontext.dumps(body) if changed or pinned or note else self.raw

    def _read_conversation(self) -> None:
        """A user message straight after tool results is no new turn: frameworks put their nudges there."""
        turns, results, latest, after_results = 0, 0, "", False
        opening = place = ""
        for step in self.format.steps(self.body):
            if isinstance(step, ToolResult):
                self.results.append((place, step))
                results, after_results = results + 1, True
            elif step is None:
                after_results = False
            elif isinstance(step, ToolCall):
                place, after_results = f"{opening} {results}", False
                self.first_call = self.first_call or step
            elif not after_results and (text := without_reminders(step.text)):
                turns, latest = turns + 1, text
                opening = opening or digest(text)
        self.opening, self.place = opening, f"{opening} {results}"
        if turns:
            self.turn = digest(self.continues, turns, latest)


def _json_object(raw: bytes) -> dict[str, Any]:
    jsontext.limit_values(raw)
    try:
        body = jsontext.loads(raw)
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.")
    return body


def _malformed() -> Invalid:
    return Invalid("The body's conversation or options do not have the shape that this API takes.")


def _text_length(value: dict[str, Any] | list[Any]) -> int:
    """An image or a file counts as a fixed number of tokens, however long its encoding."""
    length = 0
    for name, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, str):
            is_attachment = name in _ATTACHMENT_FIELDS
            length += min(len(item), ATTACHMENT_TOKENS * CHARACTERS_PER_TOKEN) if is_attachment else len(item)
        elif isinstance(item, (dict, list)):
            length += _text_length(item)
        elif isinstance(name, int):  # a token, given by its number
            length += CHARACTERS_PER_TOKEN
    return length
