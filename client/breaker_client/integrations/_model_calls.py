"""What the integrations share for model calls: the estimate, the usage and the note for the model."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client._content import Private, pack, simplify
from breaker_client._fields import ActionOptions
from breaker_client.integrations._common import turn_option

CHARACTERS_PER_TOKEN = 4
ATTACHMENT_TOKENS = 1_500
# Not the whole of `max_tokens`: an estimate above a budget's limit trips it, and most answers are short.
EXPECTED_OUTPUT_TOKENS = 1_000
MODEL_TTL_SECONDS = 900

# A data URL, or base64: in either alphabet, in one line or in lines of 60 to 76 characters.
_ATTACHMENT = re.compile(r"data:[\w/+.;=-]{1,200};base64,|[\w+/-]{2000}|(?:[\w+/]{60,76}\r?\n){25}", re.ASCII)
_MAX_CAUSES = 5


class ModelCall(Action):
    """A model call that reserves its likely cost. The prompt stays here: only its digest is sent."""

    __slots__ = ()

    def __init__(
        self,
        breaker: Breaker,
        model: str | None,
        prompt: object,
        max_tokens: object = None,
        *,
        name: str = "chat",
        run: str | None = None,
        turn: str | None = None,
        service_tier: object = None,
        ttl_seconds: int = MODEL_TTL_SECONDS,
    ) -> None:
        output = EXPECTED_OUTPUT_TOKENS
        if isinstance(max_tokens, int) and max_tokens >= 0:
            output = min(max_tokens, output)
        estimate = {
            "model": model or "unknown",
            "input": text_length(prompt) // CHARACTERS_PER_TOKEN + 1,
            "output": output,
        }
        if isinstance(service_tier, str):
            estimate["service_tier"] = service_tier
        options: ActionOptions = {
            "kind": "model",
            "target": model,
            "args": Private(prompt),
            "usage": estimate,
        }
        options |= {"run": run, "turn": turn_option(breaker, run, turn), "ttl": ttl_seconds}
        super().__init__(breaker, name, options)

    @property
    def estimate(self) -> Mapping[str, Any]:
        estimate: Mapping[str, Any] = self._fields["usage"]
        return estimate

    def take_note(self) -> str | None:
        """With `tell_model`, the warning on this call's permit, or else on a tool's since the last call."""
        return self._conversation.notes.pop(self._settings.agent, None)

    def set_usage(self, usage: object, *, model: object = None, **beside: object) -> None:
        """Report `usage` as it came, with what the answer holds beside it. The server reads it."""
        self.usage = usage_with(usage, model=model or self.estimate["model"], **beside)

    def estimate_usage(self, output_characters: int, *, model: object = None) -> None:
        """For an answer with no usage: the estimated input, and the output that arrived."""
        output = output_characters // CHARACTERS_PER_TOKEN + 1
        self.set_usage({**self.estimate, "output": output}, model=model, estimated=True)

    def set_free(self) -> None:
        self.cost, self.tokens = 0, 0

    def finish(self, error: BaseException | None = None) -> None:
        if self.usage is None:
            self._read_failure(error)
        super().finish(error)

    def _read_failure(self, error: BaseException | None) -> None:
        for cause in _causes(error):
            # OpenAI's `parse` raises for an answer that was cut off or filtered, and paid for.
            if usage := getattr(answer := getattr(cause, "completion", None), "usage", None):
                model, tier = getattr(answer, "model", None), getattr(answer, "service_tier", None)
                self.set_usage(usage, model=model, service_tier=tier)
                return
            if _is_http_error(cause):  # Providers do not bill a request that they refuse.
                self.set_free()
                return


def usage_with(usage: object, **beside: object) -> dict[str, Any] | None:
    counts = pack(usage)
    if not isinstance(counts, dict) or not counts:
        return None
    return counts | {key: value for key, value in beside.items() if value}


def hosted_searches(output: object) -> dict[str, int]:
    """The searches that OpenAI bills for, which its usage leaves out, from a response's output items."""
    items = [fields_of(item, "type", "action") for item in output] if isinstance(output, list) else []
    web = [fields_of(action, "type")[0] for kind, action in items if kind == "web_search_call"]
    return {
        "web_searches": sum(action in ("search", None) for action in web),
        "file_searches": sum(kind == "file_search_call" for kind, _action in items),
    }


def fields_of(item: object, *names: str) -> list[Any]:
    """Fields of JSON data, or of the SDK's object for it."""
    return [item.get(name) if isinstance(item, Mapping) else getattr(item, name, None) for name in names]


def text_length(value: object, depth: int = 12) -> int:
    """The characters that a model would read. A picture or a file counts as a fixed length."""
    if isinstance(value, bytes | bytearray) or (isinstance(value, str) and _ATTACHMENT.match(value)):
        return ATTACHMENT_TOKENS * CHARACTERS_PER_TOKEN
    if isinstance(value, str):
        return len(value)
    if value is None or depth == 0:
        return 0
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(text_length(item, depth - 1) for item in value)
    try:
        return text_length(simplify(value), depth - 1)
    except Exception:  # An estimate must not break the call.
        return 0


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Frameworks wrap a provider's exception in one of their own."""
    for _ in range(_MAX_CAUSES):
        if not isinstance(error, Exception):
            return
        yield error
        error = error.__cause__


def _is_http_error(error: BaseException) -> bool:
    """An error event in a stream is none: its status is 200, and what came before it is billed."""
    status, response = fields_of(error, "status_code", "response")
    response_status, aws_metadata = fields_of(response, "status_code", "ResponseMetadata")
    status = status or response_status or fields_of(aws_metadata, "HTTPStatusCode")[0]
    return isinstance(status, int) and status >= 400
