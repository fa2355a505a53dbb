"""Gathers what an OpenAI or Anthropic answer says about its usage, whole or event by event."""

from collections.abc import Mapping
from typing import Any

from breaker_client._content import pack
from breaker_client.integrations._model_calls import (
    CHARACTERS_PER_TOKEN,
    fields_of,
    hosted_searches,
    text_length,
    usage_with,
)

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_JOBS = ("response", "thread.run", "batch")
_ENDED = ("completed", "incomplete", "failed", "cancelled", "expired")


class Answer:
    def __init__(self, *, hides_usage_chunk: bool = False) -> None:
        self.hides_usage_chunk = hides_usage_chunk
        self.streamed = self.complete = False
        self.error: object = None
        self.model: object = None
        self.output_characters = 0
        # Of work that can go on at the provider after this answer: a response, a thread's run or a batch.
        self.job_id: str | None = None
        self.job_status: object = None
        self.job_metadata: object = None
        self._usage: dict[str, Any] = {}
        self._beside: dict[str, object] = {}

    @property
    def aborted(self) -> bool:
        return self.streamed and not self.complete

    @property
    def job_ended(self) -> bool:
        return self.job_status in _ENDED

    def read(self, message: object) -> None:
        """Takes JSON data, or the SDK's object for it."""
        kind, model, usage, tier, error = fields_of(
            message, "object", "model", "usage", "service_tier", "error"
        )
        if kind == "thread.run.step":  # Its usage is part of the run's.
            return
        if kind in _JOBS:
            self.job_id, self.job_status, self.job_metadata = fields_of(message, "id", "status", "metadata")
        self.model = model if isinstance(model, str) and model else self.model
        self.error = error or self.error
        if isinstance(counts := pack(usage), dict):
            self._usage |= {key: count for key, count in counts.items() if count is not None}
        beside = {"service_tier": "batch" if kind == "batch" else tier}
        beside |= hosted_searches(*fields_of(message, "output"))
        self._beside |= {key: value for key, value in beside.items() if value}

    def read_event(self, event: Mapping[str, Any]) -> None:
        self.complete |= event.get("type") in _LAST_EVENTS
        choices = event.get("choices")
        for choice in choices if isinstance(choices, list) else [event]:
            if isinstance(choice, dict):
                self.output_characters += text_length(choice.get("delta") or (choices and choice.get("text")))
        for message in (event, event.get("message"), event.get("response")):
            if isinstance(message, dict):
                self.read(message)
        if event.get("type") == "error":
            self.error = self.error or event

    def usage(self, requested_model: object) -> dict[str, Any] | None:
        """The provider's own usage object, if one came, with what the server needs to price it."""
        usage = self._usage
        if self.streamed and not usage.keys() & {"prompt_tokens", "input_tokens"}:
            return None
        if (self.aborted or self.error) and self.streamed and not self.job_id and "output_tokens" in usage:
            # Anthropic brings the count up to date only at the end.
            seen = self.output_characters // CHARACTERS_PER_TOKEN + 1
            usage = {**usage, "output_tokens": max(seen, usage["output_tokens"]), "estimated": True}
        return usage_with(usage, model=self.model or requested_model or "unknown", **self._beside)
