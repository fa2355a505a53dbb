"""Sorts OpenAI's and Anthropic's routes by whether they spend. An unlisted route counts as spending."""

import re
from collections.abc import Mapping
from typing import Any

from breaker_client.integrations._model_calls import fields_of

CHAT = "chat"

# `*` is an id. The action is named after the rest.
SPENDING = (
    "agents/automations", "agents/automations/*", "agents/automations/*/invocations",
    "agents/automations/*/resume", "agents/environments", "agents/sessions", "agents/sessions/*/events",
    "audio/speech", "audio/transcriptions", "audio/translations", "audio/voices", "batches",
    "chat/completions", "chatkit/sessions", "completions", "containers", "content_provenance_checks",
    "decisions", "deployments", "deployments/*", "deployments/*/run", "deployments/*/unpause", "dreams",
    "embeddings", "evals/*/runs", "fine_tuning/alpha/graders/run", "fine_tuning/jobs",
    "fine_tuning/jobs/*/resume", "images/edits", "images/generations", "images/variations", "live/sessions",
    "live/sessions/*/accept", "live/sessions/*/fork", "messages", "messages/batches", "realtime/calls",
    "realtime/calls/*/accept", "realtime/client_secrets", "realtime/sessions",
    "realtime/transcription_sessions", "realtime/translations/client_secrets", "responses",
    "responses/compact", "sessions", "sessions/*/events", "threads/*/runs",
    "threads/*/runs/*/submit_tool_outputs", "threads/runs", "videos", "videos/*/remix", "videos/characters",
    "videos/edits", "videos/extensions",
)  # fmt: skip

# `**` is anything, or nothing. Storage that is billed by the day is not counted.
FREE = (
    # Ending work, which must stay possible when the agent is stopped.
    "**/archive", "**/cancel", "**/hangup", "**/pause", "**/reject", "**/stop",
    # Counting and checking.
    "**/count_tokens", "**/input_tokens", "**/moderations", "fine_tuning/alpha/graders/validate",
    # Accounts.
    "compliance/**", "organization/**", "organizations/**", "projects/*/groups/**", "projects/*/roles/**",
    "projects/*/users/**", "tunnels/**", "user_profiles/**", "vaults/**", "webhook_endpoints/**",
    # Stored things and their settings.
    "agents", "agents/*", "agents/environments/*/files", "agents/environments/templates/**",
    "agents/history_stores/**", "agents/memory_stores/**", "agents/sessions/*", "assistants/**",
    "audio/voice_consents/**", "chat/completions/*", "containers/*/files", "conversations/**",
    "environments/**", "evals", "evals/*", "files", "live/sessions/*/refer", "memory_stores/**",
    "realtime/calls/*/refer", "sessions/*", "sessions/*/resources/**", "skills/**", "threads", "threads/*",
    "threads/*/messages/**", "threads/*/runs/*", "uploads/**", "vector_stores/**",
)  # fmt: skip

_CHAT_ENDINGS = ("completions", "responses", "messages")
_STOP_EVENTS = (".cancel", ".interrupt")


def _compile(template: str) -> re.Pattern[str]:
    return re.compile(template.replace("**/", "(?:.+/)?").replace("/**", "(?:/.+)?").replace("*", "[^/]+"))


_SPENDING = [(_compile(template), template.replace("/*", "")) for template in SPENDING]
_FREE = [_compile(template) for template in FREE]


def route_of(url: str) -> str:
    return url.partition("?")[0].strip("/").removeprefix("v1/")


def listed_name(route: str) -> str | None:
    """A spending route without its ids."""
    return next((name for pattern, name in _SPENDING if pattern.fullmatch(route)), None)


def action_name(route: str, body: Mapping[str, Any]) -> str | None:
    """The action that a POST to this route is, or None if it spends nothing."""
    if (name := listed_name(route)) is None:
        if any(pattern.fullmatch(route) for pattern in _FREE):
            return None
        name = "/".join(part for part in route.split("/") if re.fullmatch("[a-z_-]+", part))
    if isinstance(events := body.get("events"), list) and events and all(map(_stops_work, events)):
        return None
    return CHAT if name.rpartition("/")[2] in _CHAT_ENDINGS else name.replace("/", ".")


def _stops_work(event: object) -> bool:
    return str(*fields_of(event, "type")).endswith(_STOP_EVENTS)
