"""An action's arguments as JSON text of a bounded size, which a decision can read under the fleet's lock."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec

from breaker.engine.errors import BreakerError
from breaker.engine.parsing.bodies import decode_json

MAX_ARGUMENT_BYTES = 64 * 1024

_SMALLEST_SHARE_BYTES = 128  # room for a digest in place of a value
_PREVIEW_CHARS = 1000
_PREVIEW_BYTES = 12 * _PREVIEW_CHARS  # at the longest that JSON spells a character
_DEEPEST_CUT = 8  # each level encodes its members again, so this bounds the work
_encode = msgspec.json.Encoder(order="sorted", decimal_format="number").encode


def pack_arguments(value: object) -> str:
    """Whole if they fit. Otherwise their largest parts become digests, and the rest stays."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(BreakerError):
            value = decode_json(value.encode(errors="surrogatepass"))
    text = _as_json(value)
    if len(text) > MAX_ARGUMENT_BYTES:
        text = _as_json(_shrink(value, text, MAX_ARGUMENT_BYTES, _DEEPEST_CUT))
    return text.decode()


def _as_json(value: object) -> bytes:
    try:
        text = _encode(value)
        if b"null" in text:  # msgspec writes NaN and infinity as null, which would read as "left out"
            json.dumps(value, default=str, allow_nan=False)
    except ValueError:  # those, or a lone surrogate
        return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str).encode()
    return text


def _shrink(value: Any, text: bytes, room: int, depth: int) -> Any:
    if len(text) <= room:
        return value
    if depth and isinstance(value, dict | list) and len(value) * _SMALLEST_SHARE_BYTES <= room:
        members = value if isinstance(value, dict) else dict(enumerate(value))
        left = room - sum(len(_as_json(key)) + 2 for key in members) - 2
        if left >= len(members) * _SMALLEST_SHARE_BYTES:
            kept = _share_room(members, left, depth - 1)
            return kept if isinstance(value, dict) else [kept[index] for index in members]
    start = value if isinstance(value, str) else text[:room].decode(errors="ignore")
    characters = _PREVIEW_CHARS if room >= _SMALLEST_SHARE_BYTES + _PREVIEW_BYTES else 0
    return {"$digest": sha256(text).hexdigest(), "preview": start[:characters]}


def _share_room(members: dict[Any, Any], room: int, depth: int) -> dict[Any, Any]:
    """Smallest first, so that what a small member leaves of its share goes to the large ones."""
    texts = {key: _as_json(member) for key, member in members.items()}
    kept: dict[Any, Any] = {}
    for key in sorted(texts, key=lambda key: (len(texts[key]), key)):
        share = room // (len(members) - len(kept))
        kept[key] = _shrink(members[key], texts[key], share, depth)
        room -= min(len(texts[key]), share)
    return kept
