"""Server-sent events, cut at their boundaries without being parsed."""

import re

from breaker.proxy import jsontext

_EVENT = re.compile(rb".*?(?:\n\r?\n|\Z)", re.DOTALL)
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Splitter:
    """Turns chunks that end anywhere into blocks of whole events."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        pending = self._pending
        if not pending and chunk.endswith((b"\n\n", b"\n\r\n")):
            return chunk
        searched = max(len(pending) - 2, 0)
        pending += chunk
        end = start_of_event(pending, len(pending), searched)
        block = bytes(pending[:end])
        del pending[:end]
        return block

    def rest(self) -> bytes:
        """What followed the last whole event."""
        return bytes(self._pending)


def start_of_event(events: bytes | bytearray, position: int, earliest: int = 0) -> int:
    """Just after the last blank line between `earliest` and `position`, or 0 if there is none."""
    plain = events.rfind(b"\n\n", earliest, position)
    last = max(plain, events.rfind(b"\n\r\n", max(plain, earliest), position))
    return 0 if last < 0 else events.index(b"\n", last + 1) + 1


def events_of(block: bytes) -> list[bytes]:
    """Each with its blank line, so that together they are the block."""
    if b"\r" in block:
        return [event for event in _EVENT.findall(block) if event]
    *events, rest = block.split(b"\n\n")
    return [event + b"\n\n" for event in events] + ([rest] if rest else [])


def data_of(event: bytes) -> bytes:
    """Bare JSON counts as data, since some servers send an error that way."""
    event = event.removeprefix(_BYTE_ORDER_MARK).strip()
    if event.startswith(b"{"):
        return event
    return b"\n".join([line[5:] for line in event.splitlines() if line.startswith(b"data:")]).strip()


def event(data: object, name: str = "") -> bytes:
    return (b"event: %s\n" % name.encode() if name else b"") + b"data: %s\n\n" % jsontext.dumps(data)
