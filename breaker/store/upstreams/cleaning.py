"""Checks an upstream's settings. No error repeats a key, a header's value or an address."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from breaker.engine.errors import Invalid
from breaker.engine.names import clean_name
from breaker.engine.wording import quoted
from breaker.store.free_text import pasted
from breaker.store.models import Upstream

LONGEST_URL = 2000
LONGEST_SECRET = 8000
MOST_HEADERS = 20
MOST_PASSES = 50

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f:.]+")
_HEADER_NAME = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]{1,100}")
_VISIBLE = re.compile(r"[!-~]*")
_SECRET_PARAMETER = re.compile(r"key|token|secret|password|signature", re.IGNORECASE)
_BEARER = re.compile(r"^bearer\s+", re.IGNORECASE)
# These say where a request goes and how it is framed, which is the proxy's to decide.
_RESERVED_HEADERS = frozenset(
    {
        "accept-encoding",
        "connection",
        "content-encoding",
        "content-length",
        "expect",
        "host",
        "keep-alive",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    }
)


def name(text: str) -> str:
    cleaned = text.strip().lower()
    if not _NAME.fullmatch(cleaned):
        raise Invalid(
            'An upstream\'s name has up to 64 letters, digits, ".", "_" and "-", and starts with a letter or'
            " a digit.",
            field="name",
        )
    return cleaned


def url(text: str, api: str) -> str:
    """A model API's has no query and no final slash. An MCP server's is its endpoint, so it keeps both."""
    address = pasted(text)
    if len(address) > LONGEST_URL:
        raise Invalid(f"url is longer than {LONGEST_URL:,} characters.", field="url")
    if not _VISIBLE.fullmatch(address) or "\\" in address or "#" in address:
        raise Invalid('url must be ASCII, with no spaces, "\\" or "#".', field="url")
    try:
        parts = urlsplit(address)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise Invalid("url has a bad host or port.", field="url") from None
    if parts.scheme not in ("http", "https"):
        raise Invalid("url must start with https:// or http://.", field="url")
    if not _HOST.fullmatch(host) or port == 0:
        raise Invalid("url has a bad host or port.", field="url")
    if "@" in parts.netloc or any(_SECRET_PARAMETER.search(key) for key, _ in parse_qsl(parts.query)):
        raise Invalid("url is shown and logged, so give secrets in key or headers instead.", field="url")
    if {".", ".."} & set(unquote(parts.path).split("/")):
        raise Invalid('The path of url must not hold "." or "..".', field="url")
    parts = parts._replace(netloc=parts.netloc.lower())
    if api == Upstream.Api.MCP:
        return parts.geturl()
    if parts.query:
        raise Invalid("A base URL has no query. The client's own is passed on.", field="url")
    return parts.geturl().rstrip("/")


def key(text: str) -> str:
    cleaned = _BEARER.sub("", pasted(text))
    if len(cleaned) > LONGEST_SECRET:
        raise Invalid(f"key is longer than {LONGEST_SECRET:,} characters.", field="key")
    if not _VISIBLE.fullmatch(cleaned):
        raise Invalid("key must be one word of ASCII. Copy it again.", field="key")
    return cleaned


def headers(given: Mapping[str, str]) -> dict[str, str]:
    if len(given) > MOST_HEADERS:
        raise Invalid(f"headers holds more than {MOST_HEADERS} entries.", field="headers")
    cleaned: dict[str, str] = {}
    for typed_name, typed_value in given.items():
        header, value = typed_name.strip().lower(), typed_value.strip()
        if not _HEADER_NAME.fullmatch(header):
            raise Invalid("A header's name is one word, such as OpenAI-Project.", field="headers")
        if header in _RESERVED_HEADERS:
            raise Invalid(f"The proxy sets the header {quoted(header)} itself.", field="headers")
        if header in cleaned:
            raise Invalid(f"headers holds {quoted(header)} twice.", field="headers")
        if not (0 < len(value) <= LONGEST_SECRET and value.isascii() and value.isprintable()):
            raise Invalid(
                f"The header {quoted(header)} needs one ASCII line of up to {LONGEST_SECRET:,} characters.",
                field="headers",
            )
        cleaned[header] = value
    return cleaned


def header_lines(lines: Iterable[str]) -> dict[str, str]:
    """Headers as people type them: `Name: value`."""
    pairs = [line.partition(":") for line in lines if line.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise Invalid('Write each header as "Name: value".', field="headers")
    if len({header.strip().lower() for header, _, _ in pairs}) < len(pairs):
        raise Invalid("A header is given twice.", field="headers")
    return {header: value for header, _, value in pairs}


def passes(patterns: Iterable[str]) -> list[str]:
    cleaned = [clean_name(pattern, "pass") for pattern in patterns if pattern.strip()]
    if len(cleaned) > MOST_PASSES:
        raise Invalid(f"pass holds more than {MOST_PASSES} patterns.", field="pass")
    return list(dict.fromkeys("/" + pattern.removeprefix("/") for pattern in cleaned))
