"""What is kept of an action's arguments, result or error: digests and a preview, never the content."""

import json
import re
from hashlib import blake2b
from typing import Any, Self
from zlib import crc32

import msgspec

from breaker.engine.state.masking import without_noise, without_remarks, without_secrets, without_stamps

FORMAT = 1
PREVIEW_CHARS = 200
EDGE_CHARS = 2048  # Patterns run on this much of each end of a long text. Its middle is only hashed.
SKETCH_CHARS = 400

_encode = msgspec.json.Encoder(order="sorted", decimal_format="number").encode
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|[\u2e80-\u9fff]")  # Chinese and Japanese have no spaces
_ASCII_WORDS = re.sub(rb"\W", b" ", bytes(range(256)).lower())
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_NOTHING = re.compile(
    r"""[\s\[\](){}"',]*+(?:null|none|nil)?[\s\[\](){}"',]*+"""
    r"""|\{(?:"\w+": ?(?:\[\]|\{\}|""|null|0),? ?)*?"\w+": ?\[\]"""
    r"""(?:, ?"\w+": ?(?:\[\]|\{\}|""|null|0|false))*\}""",
    re.IGNORECASE,
)
_OWN_DIGEST = re.compile(r"\d{1,3}:[0-9a-f]{24}")
_CLIENT_DIGEST = re.compile(r"[0-9a-fA-F]{8,128}")
_SKETCH = re.compile(r"(?:[0-9a-f]{2}){0,256}")
_DIGITS = b"0123456789"
_CHECKSUM = re.compile(r"(?:[0-9a-f]{8})?")
FORM_KEYS = frozenset({"$digest", "preview", "shape", "intent", "sketch", "empty", "core", "outline", "gist"})


class Content(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A fingerprint of one JSON value. Each digest reads `FORMAT:HEX`."""

    digest: str  # equal for equal values, whatever the order of their keys
    preview: str  # one short line, with secrets masked
    # Blank where they would equal the digest, which is most of the time: every action stores them.
    _shape: str = msgspec.field(default="", name="shape")
    _intent: str = msgspec.field(default="", name="intent")
    sketch: str = ""  # the set of its words, each hashed to a byte, in hex; blank when they are unknown
    empty: bool = False  # blank text, `[]`, `{"results": []}` and the like
    # Checksums that only the loop score compares. Blank where there was nothing to leave out.
    core: str = ""  # without remarks such as `explanation`
    outline: str = ""  # without remarks or digits
    gist: str = ""  # without noise or digits

    @property
    def shape(self) -> str:
        """Also equal when only ids, timestamps and timings differ."""
        return self._shape or self.digest

    @property
    def intent(self) -> str:
        """For arguments: also equal when only a nonce, a trace id or the like differs."""
        return self._intent or self.digest

    @classmethod
    def of(cls, value: object) -> Self:
        """Fingerprints a decoded JSON value, or reads the `{"$digest": ...}` form that stands in for one."""
        if isinstance(value, dict) and "$digest" in value and (given := cls._given(value)):
            return given
        text, kind = (value, b"text") if isinstance(value, str) else (_as_json(value), b"json")
        if len(text) <= 2 * EDGE_CHARS:
            quiet, plain = without_noise(text), without_stamps(text)
        else:
            head, middle, tail = text[:EDGE_CHARS], text[EDGE_CHARS:-EDGE_CHARS], text[-EDGE_CHARS:]
            quiet = without_noise(head) + middle + without_noise(tail)
            plain = without_stamps(head) + middle + without_stamps(tail)
        kept = without_remarks(value)
        core = b"" if kept is value else _as_json(kept).encode()
        whole = core or text.encode("utf-8", "surrogatepass")
        outline = whole.translate(None, _DIGITS)
        gist = b"" if quiet == text else quiet.encode("utf-8", "surrogatepass").translate(None, _DIGITS)
        return cls(
            _digest(text, kind),
            preview_of(text),
            "" if quiet == text else _digest(quiet, kind),
            "" if plain == text else _digest(plain, kind),
            _sketch(quiet),
            len(text) <= PREVIEW_CHARS and _NOTHING.fullmatch(text) is not None,
            f"{crc32(core):08x}" if core else "",
            f"{crc32(outline):08x}" if len(outline) < len(whole) else "",
            f"{crc32(gist):08x}" if gist else "",
        )

    @classmethod
    def _given(cls, form: dict[Any, Any]) -> Self | None:
        """Reads a client's digest or an exported one. Anything else is ordinary content."""
        digest, preview = form["$digest"], form.get("preview") or ""
        if not (isinstance(digest, str) and isinstance(preview, str) and form.keys() <= FORM_KEYS):
            return None
        if _CLIENT_DIGEST.fullmatch(digest):
            digest = _digest(digest.lower(), b"client")
            return cls(digest, preview_of(preview))
        shape, intent, sketch = form.get("shape", ""), form.get("intent", ""), form.get("sketch", "")
        digests = (digest, *(one for one in (shape, intent) if one != ""))
        checksums = [form.get(name, "") for name in ("core", "outline", "gist")]
        others = _fits(_SKETCH, sketch) and all(_fits(_CHECKSUM, one) for one in checksums)
        if others and all(_fits(_OWN_DIGEST, one) for one in digests):
            empty = form.get("empty") is True
            return cls(digest, preview_of(preview), shape, intent, sketch, empty, *checksums)
        return None

    def export(self) -> dict[str, str | bool]:
        """A JSON value that `of` turns back into an equal Content, so that history replays the same."""
        form = msgspec.to_builtins(self)
        return {"$digest": form.pop("digest"), **form}


def likeness(one: str, other: str) -> float:
    """The share of their words that two sketches have in common, from 0 to 1."""
    if not (one and other):
        return 0.0
    left, right = set(bytes.fromhex(one)), set(bytes.fromhex(other))
    return len(left & right) / len(left | right)


def preview_of(text: str) -> str:
    """The start of a text as one line that is safe to show and to store. A preview is its own preview."""
    text = text[: 3 * PREVIEW_CHARS]  # more than is kept, so that a secret on the cut is still recognized
    for _ in range(8):  # A cut can make the last word look like a secret, and masking can lengthen the line.
        line = without_secrets(text if text.isprintable() else _UNPRINTABLE.sub(" ", text))
        if len(line) > PREVIEW_CHARS:
            line = line[: PREVIEW_CHARS - 1] + "…"
        if line == text:
            break
        text = line
    return text


def _as_json(value: object) -> str:
    try:
        return _encode(value).decode()
    except UnicodeEncodeError:  # a lone surrogate
        return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)


def _digest(text: str, kind: bytes) -> str:
    data = text.encode("utf-8", "surrogatepass")
    return f"{FORMAT}:{blake2b(data, digest_size=12, person=kind).hexdigest()}"


def _sketch(text: str) -> str:
    if len(text) > SKETCH_CHARS:
        text = f"{text[: SKETCH_CHARS // 2]} {text[-SKETCH_CHARS // 2 :]}"
    if text.isascii():  # the same words, found much sooner
        words = text.encode().translate(_ASCII_WORDS).split()
    else:
        words = [word.encode() for word in _WORD.findall(text.lower())]
    return bytes(sorted({number % 256 for number in map(crc32, words)})).hex()


def _fits(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None
