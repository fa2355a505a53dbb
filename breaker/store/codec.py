"""The stored form of the engine's rows: the JSON text `[FORMAT, ROW]`."""

from typing import Any, Generic, Literal, TypeVar

import msgspec

from breaker.engine.state.actions import Action
from breaker.engine.state.holds import Hold
from breaker.engine.state.meters import Mark
from breaker.engine.state.subjects import Subject
from breaker.engine.state.trips import Trip

FORMAT = 1

Row = TypeVar("Row")


class Evidence(msgspec.Struct, frozen=True):
    """What a trip keeps of the moment when it opened. It outlives the actions' own rows."""

    recent: list[Action]  # newest first
    in_flight: list[Action]  # at most `evidence.IN_FLIGHT_KEPT`
    in_flight_count: int


class Codec(Generic[Row]):
    """Refuses a format that it does not know, rather than misread it."""

    def __init__(self, row_type: type[Row]) -> None:
        stored: Any = tuple[Literal[1], row_type]  # type: ignore[valid-type]
        self._decode = msgspec.json.Decoder(stored).decode
        self._encode = msgspec.json.Encoder().encode

    def dump(self, row: Row) -> str:
        return self._encode((FORMAT, row)).decode()

    def load(self, text: str) -> Row:
        row: Row = self._decode(text)[1]
        return row


ACTION = Codec(Action)
EVIDENCE = Codec(Evidence)
HOLD = Codec(Hold)
MARK = Codec(Mark)
SUBJECT = Codec(Subject)
TRIP = Codec(Trip)
