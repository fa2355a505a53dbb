"""Decides which of a streamed answer's events go to the agent at once, and holds back the rest."""

from breaker.proxy import sse
from breaker.proxy.formats import Answer, Event

UNCOUNTED_BYTES = 32 * 1024


class Stream:
    """Only events with one of the format's markers are parsed. Plain text passes as it came."""

    def __init__(self, answer: Answer, *, hold_calls: bool) -> None:
        self.held: list[bytes] = []  # from the first tool call or closing event on, in order
        self.failure: bytes | None = None  # the provider's error event
        self.ended = False
        self._answer = answer
        self._hold_calls = hold_calls
        self._uncounted = bytearray()

    def take(self, block: bytes) -> bytes:
        """Reads a block of whole events, and gives those that may be sent now."""
        self._uncounted += block
        if len(self._uncounted) > UNCOUNTED_BYTES:
            self.count_text()
        start = 0 if self.held else self._end_of_text(block)
        if start == len(block):
            return block
        passing = [block[:start]]
        for event in sse.events_of(block[start:]):
            kind = self._answer.read_event(sse.data_of(event)) if self._is_marked(event) else Event.TEXT
            if kind is Event.ERROR:
                self.failure, self.ended = event, True
                break
            if kind is not Event.HIDDEN:
                waits = (
                    self.held
                    or kind in (Event.CLOSING, Event.LAST)
                    or (kind is Event.CALL and self._hold_calls)
                )
                (self.held if waits else passing).append(event)
            if kind is Event.LAST:
                self.ended = True
                break
        return b"".join(passing)

    def count_text(self) -> None:
        """Put off as long as memory allows: the count is needed only if the usage never comes."""
        self._answer.count_text(bytes(self._uncounted))
        self._uncounted.clear()

    def _end_of_text(self, block: bytes) -> int:
        """Where the first event with a marker begins, or else the block's end."""
        end = len(block)
        for marker in self._answer.markers:
            if (found := block.find(marker, 0, end)) >= 0:
                end = sse.start_of_event(block, found)
        return end

    def _is_marked(self, event: bytes) -> bool:
        return any(map(event.__contains__, self._answer.markers))
