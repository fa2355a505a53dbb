"""Turns arguments and results of any size or type into something that the server accepts."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any

MAX_CHARACTERS = 32_000
# An approver is shown 64 KiB of compact JSON. With spaces after its separators, that is at most this long.
MAX_ARGUMENT_CHARACTERS = 100_000
MAX_KEPT_MEMBERS = 200
PREVIEW_CHARACTERS = 1_000
MAX_DEPTH = 40  # The server allows 64 levels, the report's own included.


@dataclasses.dataclass(frozen=True)
class Private:
    """Content of which only a digest may leave the process."""

    value: object


def pack(value: object, *, digest_only: bool = False, limit: int = MAX_CHARACTERS) -> Any:
    """A snapshot of `value` as JSON data, or its digest if it is large or private. Never raises."""
    if isinstance(value, Private):
        value, digest_only = value.value, True
    if value is None:
        return None
    try:
        text = _to_json(value, limit)
    except Exception:  # It changed while it was read, or its own methods fail.
        text = json.dumps(describe(value))
    # JSON can spell a lone surrogate, but UTF-8 cannot carry one.
    encoded = text.encode(errors="replace")
    if not digest_only and len(text) <= limit:
        data = json.loads(encoded)
        return encoded.decode() if isinstance(data, dict) and "$digest" in data else data
    digest = {"$digest": hashlib.sha256(encoded).hexdigest()}
    if digest_only:
        return digest
    preview = (value if isinstance(value, str) else text)[:PREVIEW_CHARACTERS]
    return {**digest, "preview": preview.encode(errors="replace").decode()}


def pack_arguments(value: object, depth: int = 4) -> Any:
    """Like `pack`, but only a large object's largest values become digests: the server reads the rest."""
    packed = pack(value, limit=MAX_ARGUMENT_CHARACTERS)
    if not (depth and isinstance(packed, dict) and "$digest" in packed) or isinstance(value, Private):
        return packed
    try:
        members = _members(value)
        kept = {describe(key): pack_arguments(item, depth - 1) for key, item in members.items()}
    except Exception:  # It has no members, or its own methods fail.
        return packed
    sizes = {key: len(_dump({key: item})) for key, item in kept.items()}
    for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if sum(sizes.values()) <= MAX_ARGUMENT_CHARACTERS:
            return json.loads(_dump(kept).encode(errors="replace"))
        kept[key] = pack(kept[key], limit=0)
        sizes[key] = len(_dump({key: kept[key]}))
    return packed


def _members(value: object) -> dict[object, object]:
    members = json.loads(value) if isinstance(value, str) else simplify(value)
    if not isinstance(members, dict) or len(members) > MAX_KEPT_MEMBERS or "$digest" in members:
        raise TypeError("It cannot be kept in part.")
    return members


def describe(value: object) -> str:
    """`value` as text, even if its `__str__` fails."""
    name = type(value).__name__
    try:
        text = str(value)
    except Exception:
        return f"<{name}>"
    if isinstance(value, BaseException):
        return f"{name}: {text}" if text else name
    return text


def simplify(value: Any) -> Any:
    """One step towards JSON for a value that is not JSON. Iterators and files are never read."""
    if isinstance(value, bytes | bytearray | memoryview):
        return f"<{len(value)} bytes, sha256 {hashlib.sha256(value).hexdigest()}>"
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=describe)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # A field that is kept out of the repr is usually a secret.
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if hasattr(type(value), "model_dump"):
        return value.model_dump(warnings=False)
    return describe(value)


def _to_json(value: object, limit: int) -> str:
    try:
        text = _dump(value)
        brackets = text.count("[") + text.count("{")
        if len(text) > limit or brackets <= MAX_DEPTH:
            return text
    except (TypeError, ValueError, RecursionError):
        pass
    return _dump(_sanitize(value, set(), MAX_DEPTH))


def _dump(value: object) -> str:
    return json.dumps(value, default=simplify, sort_keys=True, ensure_ascii=False, allow_nan=False)


def _sanitize(value: Any, seen: set[int], depth: int) -> Any:
    """A copy that JSON can hold: no cycles, deep nesting, NaN, huge integers or keys but strings."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return value if value.bit_length() < 1024 else hex(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if depth == 0 or id(value) in seen:
        return "..."
    seen.add(id(value))
    if isinstance(value, dict):
        copy: Any = {describe(key): _sanitize(item, seen, depth - 1) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        copy = [_sanitize(item, seen, depth - 1) for item in value]
    else:
        copy = _sanitize(simplify(value), seen, depth - 1)
    seen.remove(id(value))
    return copy
