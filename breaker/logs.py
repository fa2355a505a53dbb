"""Log formats: a line of text for people, or a line of JSON for collectors. Both mask secrets."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from breaker.engine.state.masking import HIDDEN, without_secrets

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A webhook's secret is often its path, and an Apprise URL's can be anywhere in it.
_URL = re.compile(r"""\b(?:(https?://)(?:[^\s/@]*@)?([^\s/?'"]+)|([a-z][a-z0-9+]{1,20}://))[^\s'"]*""")


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self.as_json = as_json
        self.secrets = [secret for secret in secrets if secret]

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._mask(record.getMessage())
        trace = self._mask(self.formatException(record.exc_info)) if record.exc_info else ""
        if not self.as_json:
            # Names come from agents: one must not be able to forge a line or steer a terminal.
            message = _CONTROL.sub(lambda found: repr(found[0])[1:-1], message)
            return f"{at} {record.levelname} {record.name}: {message}\n{trace}".rstrip()
        entry = {"at": at, "level": record.levelname.lower(), "logger": record.name, "message": message}
        return json.dumps({**self._extras(record), **entry, **({"exception": trace} if trace else {})})

    def _extras(self, record: logging.LogRecord) -> dict[str, object]:
        """Plain values passed as `extra`. Objects, such as Django's request, are left out."""
        return {
            name: self._mask(value) if isinstance(value, str) else value
            for name, value in vars(record).items()
            if name not in _STANDARD and isinstance(value, str | int | float)
        }

    def _mask(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, HIDDEN)
        return without_secrets(_URL.sub(_origin_only, text))


def _origin_only(url: re.Match[str]) -> str:
    scheme, host, other_scheme = url.groups()
    if other_scheme:
        return f"{other_scheme}{HIDDEN}"
    return url[0] if url[0] == scheme + host else f"{scheme}{host}/{HIDDEN}"
