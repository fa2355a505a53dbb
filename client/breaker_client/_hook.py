"""A Claude Code hook: asks before each tool call and reports after it. Any failure denies the call.

Reads the hook's JSON on stdin. Set it for PreToolUse, PostToolUse and PostToolUseFailure.
"""

import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from breaker_client import _names as names
from breaker_client import _stop_file
from breaker_client._action import OBSERVE_MODE_NOTICE
from breaker_client._arguments import Parser, seconds
from breaker_client._client import Breaker
from breaker_client._content import describe, pack
from breaker_client._errors import BreakerError, Capped, Stopped, with_link
from breaker_client._outcomes import classify

# The permit also covers the time that the user takes over the permission prompt.
TTL_SECONDS = 1_800
# Claude Code runs the tool if the hook times out. With the patience, this fits a time-out of a minute.
HOLD_PATIENCE_SECONDS = 25
BLOCK = 2  # The one exit status on which Claude Code does not go ahead.


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("breaker-hook", __doc__, misuse_status=BLOCK)
    agent = os.environ.get("BREAKER_AGENT") or "claude-code"
    parser.add_argument("--agent", default=agent, help="default: $BREAKER_AGENT, or claude-code")
    parser.add_argument("--digests-only", action="store_true", help="send no tool input or output")
    parser.add_argument("--patience", type=seconds, default=10, help="how long to keep trying (default: 10s)")
    parser.add_argument(
        "--hold-patience",
        type=seconds,
        default=HOLD_PATIENCE_SECONDS,
        help="how long to wait for approval; keep it well under the hook's timeout (default: 25s)",
    )
    parser.add_argument("--fail-open", action="store_true", help="let tools run when the server is away")
    options = parser.parse_args(argv)
    event: Mapping[str, Any] = {}
    try:
        event = _read_event()
        breaker = Breaker(
            options.agent,
            digests_only=options.digests_only,
            patience=options.patience,
            hold_patience=options.hold_patience,
            fail_open=options.fail_open,
        )
        answer = _handle(breaker, event)
    except Capped as capped:
        answer = _denial(with_link(capped))
    except Stopped as stop:
        answer = _stop(stop, event)
    except Exception as error:
        if not event:
            print(f"breaker-hook: {describe(error)}", file=sys.stderr)
            return BLOCK
        answer = _stop(Stopped("failed", f"breaker-hook failed: {describe(error)}"), event)
    print(json.dumps(answer))
    return 0


def _read_event() -> Mapping[str, Any]:
    event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    if not isinstance(event, dict) or "hook_event_name" not in event:
        raise BreakerError("The input is not a Claude Code hook event.")
    return event


def _handle(breaker: Breaker, event: Mapping[str, Any]) -> dict[str, Any]:
    if event["hook_event_name"] == "PreToolUse":
        return _ask(breaker, event)
    if event["hook_event_name"] in ("PostToolUse", "PostToolUseFailure"):
        return _report(breaker, event)
    return {}


def _ask(breaker: Breaker, event: Mapping[str, Any]) -> dict[str, Any]:
    action = breaker.action(
        event["tool_name"],
        id=_permit_id(event),
        run=breaker.run_id or event.get("session_id"),
        turn=event.get("prompt_id"),
        target=_host(event.get("tool_input")),
        args=event.get("tool_input"),
        ttl=TTL_SECONDS,
    ).start()
    # Never "allow": that would skip the user's own permission prompt.
    if action.note:
        return _tell_model(action.note, event)
    if action._permit.observing and not breaker._patience.fail_open and _is_first_notice(event):
        return {"systemMessage": OBSERVE_MODE_NOTICE}
    return {}


def _is_first_notice(event: Mapping[str, Any]) -> bool:
    """True once a session. Each call of the hook is a new process, so an empty file remembers it."""
    session = hashlib.sha256(repr(event.get("session_id")).encode()).hexdigest()[:32]
    try:
        Path(tempfile.gettempdir(), f"breaker-hook-{session}").touch(exist_ok=False)
    except OSError:
        return False
    return True


def _report(breaker: Breaker, event: Mapping[str, Any]) -> dict[str, Any]:
    result = event.get("tool_response")
    outcome, error = classify(result)
    if event["hook_event_name"] == "PostToolUseFailure":
        outcome, error = ("cancelled", None) if event.get("is_interrupt") else ("error", event.get("error"))
    report = {"id": _permit_id(event), "outcome": outcome}
    content = {"result": result, "error": error}
    packed = {key: pack(value, digest_only=breaker._digests_only) for key, value in content.items()}
    breaker._connection.outbox.put(report | packed)
    breaker.flush(breaker._patience.seconds)  # The process ends next, and its queue with it.
    # The next permit's note would reach the model only after its next call, which may be the one that trips.
    note = breaker._connection.outbox.note
    return _tell_model(note, event) if note else {}


def _tell_model(note: str, event: Mapping[str, Any]) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": note}}


def _permit_id(event: Mapping[str, Any]) -> str:
    return names.clean(f"{event.get('session_id')}:{event['tool_use_id']}")


def _host(tool_input: object) -> str | None:
    url = tool_input.get("url") if isinstance(tool_input, dict) else None
    try:
        return urlsplit(url).hostname if isinstance(url, str) else None
    except ValueError:
        return None


def _denial(why: str) -> dict[str, Any]:
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": why}
    return {"hookSpecificOutput": decision}


def _stop(stop: Stopped, event: Mapping[str, Any]) -> dict[str, Any]:
    """Denies the tool and ends the turn. Either alone would let the model go on, or the tool run."""
    _stop_file.record(stop)
    why = with_link(stop)
    denial = _denial(why) if event.get("hook_event_name") == "PreToolUse" else {}
    return {**denial, "continue": False, "stopReason": why}
