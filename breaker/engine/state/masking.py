"""Finds what must not be stored (secrets) and what must not be compared (ids and times) in text."""

import re

HIDDEN = "***"

_SENSITIVE_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?|authorization|cookie|signature|cvv|cvc"
    r"|(?:api|access|private|secret|signing|account|license)[ _-]?key)"
)
# A quoted value may have lost its end to a cut, and its quotes are escaped when JSON is nested in a string.
_QUOTED = r"""\\"(?:(?!\\").)*|"(?:[^"\\]|\\.)*|'[^']*"""
_NAMED_SECRET = re.compile(
    rf"""({_SENSITIVE_NAME}\\?["']?\s{{0,8}}(?:=>|[:=])\s{{0,8}}|--{_SENSITIVE_NAME}\s{{1,8}})"""
    rf"""({_QUOTED}|\[[^\]]*\]?|\{{[^}}]*\}}?|(?:(?:bearer|basic|token)\s+)?[^\s"',;&}}\\]+)""",
    re.IGNORECASE | re.DOTALL,
)
_SECRET_KEY = re.compile(rf"{_SENSITIVE_NAME}\Z", re.IGNORECASE)
_BARE_SECRET = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*"
    r"|(?<=[Bb]earer )[\w.~+/=-]{8,}"
    r"|(?<=://)[^\s/:@]*:[^\s/]+(?=@)"
    r"|(?<=[?&]key=)[\w-]{8,}|(?<=[?&]sig=)[\w%-]{8,}"
    r"|(?<=hooks\.slack\.com/services/)[\w/]+"
    r"|(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
    r"(?:(?:[sr]k|gh[pousr]|github_pat|glpat|xox[a-z]|whsec|hf|npm|gsk|xai|bk[ap])[_-][\w-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w.-]{8,})",
    re.DOTALL,
)
# Each hint is a much quicker search that rules its pattern out for most text.
_NAMED_SECRET_HINT = re.compile(r"pass[wp]|pwd|secret|token|credential|authoriz|cookie|signature|cv[vc]|key")
_BARE_SECRET_HINT = re.compile(r"-----B|earer |://|[?&](?:key|sig)=|hooks\.|[_-][\w-]{16}|A[KS]IA|AIza|eyJ")

_NOISE = re.compile(
    r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
    r"|(?:\d{4}[-/]\d\d[-/]\d\d[T ])\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?|\d\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|0x[0-9a-f]{6,}"
    r"|1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b"  # Unix time
    r"|\d+(?:\.\d+)? ?(?:[mnµ]?s|secs?|(?:milli)?seconds?)\b"
    r"|(?=[a-f]{0,32}\d)(?=\d{0,32}[a-f])[0-9a-f]{8,}\b"
    r"|(?=(?:[a-z]{0,32}\d){2})(?=\d{0,32}[a-z])[a-z0-9]{16,}\b",
    re.IGNORECASE,
)
_NOISE_START = r"(?:(?<![A-Za-z0-9.])|(?<=\\[nrt]))"
_BARE_NOISE = re.compile(
    rf"{_NOISE_START}(?=[A-Za-z]{{0,32}}\d|[a-fA-F]{{8}}-)(?:{_NOISE.pattern})", re.IGNORECASE
)
_VALUE = r"""\\?["']?[ :=#]{1,4}\\?["']?<?[\w.:+@-]+"""
_NAMED_NOISE = re.compile(
    r"((?:(?<![A-Za-z])(?i:[spu]?u?id|ts|timestamp|elapsed|took|latency|duration|etag|nonce)(?:_ms|_s)?"
    rf"|(?<=[a-z])(?:Id|ID|_at|At)))(?=[^\d,]{{0,40}}\d){_VALUE}"
)
_STAMP_NAME = (
    r"nonce|timestamp|idempotency[_-]?key|(?:trace|span|correlation|call)[_-]?id|(?:sent|requested)_?at"
)
_STAMP = re.compile(rf"({_STAMP_NAME}){_VALUE}", re.IGNORECASE)
_STAMP_HINT = re.compile(_STAMP_NAME)
_BARE_NOISE_HINT = re.compile(r"\d(?:[^\W\d]|(?<=[^\W\d]\d)|\d{3}(?:-|\d{4})|:| [mnµsMNS])")
_NAMED_NOISE_HINT = re.compile(r"(?:id|ts|stamp|elapsed|took|latency|duration|etag|nonce|at|_m?s)[\\\"' :=#]")
_REMARKS = frozenset(
    {"task_progress", "explanation", "justification", "rationale", "reasoning", "thought", "thoughts"}
)
_REMARKS_ON_A_COMMAND = _REMARKS | {"description"}  # elsewhere a description is the work itself
_DIGIT = re.compile(r"\d")


def without_secrets(text: str) -> str:
    """Hides the values of fields such as `password`, and well-known forms of keys wherever they stand."""
    if _BARE_SECRET_HINT.search(text):
        text = _BARE_SECRET.sub(HIDDEN, text)
    return _NAMED_SECRET.sub(_hide_value, text) if _NAMED_SECRET_HINT.search(text.lower()) else text


def names_a_secret(key: str) -> bool:
    return _SECRET_KEY.search(key) is not None


def _hide_value(match: re.Match[str]) -> str:
    name, value = match.groups()
    quote = next((quote for quote in ('\\"', '"', "'") if value.startswith(quote)), "")
    return f"{name}{quote}{HIDDEN}"


def without_noise(text: str) -> str:
    """Masks ids, timestamps and timings. Ordinary numbers and plain dates stay: they tell pages apart."""
    if not _DIGIT.search(text):
        return text
    if _BARE_NOISE_HINT.search(text):
        text = _BARE_NOISE.sub("0", text)
    return _NAMED_NOISE.sub(r"\1#", text) if _NAMED_NOISE_HINT.search(text.lower()) else text


def without_stamps(text: str) -> str:
    """Masks only fields that label one attempt, such as a nonce. The id of a record stays."""
    return _STAMP.sub(r"\1#", text) if _STAMP_HINT.search(text.lower()) else text


def without_remarks(value: object) -> object:
    """Drops the arguments in which a model comments on its call, if others are left. Else the same object."""
    if not isinstance(value, dict):
        return value
    remarks = _REMARKS_ON_A_COMMAND if "command" in value else _REMARKS
    if remarks.isdisjoint(value):
        return value
    return {name: item for name, item in value.items() if name not in remarks} or value
