"""The grants and the size of probe that a decision offers, so that accepting them lets work go on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from breaker.engine.decisions.grants import Shortfall
from breaker.engine.quantities import Quantity, Unit, rounded_up
from breaker.store import decisions
from breaker.store.models import Fleet, TripRow

PROBE_ACTIONS = 3


@dataclass
class Offer:
    """One budget rule, over the trips of one decision. Each dictionary is by trip id."""

    goes_to_all: bool  # else a grant goes only to those that lack room
    by_trip: dict[str, Shortfall] = field(default_factory=dict)
    lacking_room: dict[str, Shortfall] = field(default_factory=dict)

    @property
    def example(self) -> Shortfall:
        return next(iter((self.lacking_room or self.by_trip).values()))

    @property
    def unit(self) -> Unit:
        return self.example.budget.unit

    @property
    def recipients(self) -> dict[str, Shortfall]:
        return self.by_trip if self.goes_to_all else self.lacking_room

    @property
    def suggested(self) -> Quantity:
        return max((one.suggested for one in self.lacking_room.values()), default=0)

    @property
    def actions(self) -> int:
        """How large a probe the suggested grant pays for."""
        if self.example.budget.per_action:
            return 1 if self.lacking_room else PROBE_ACTIONS
        grant = self.suggested
        rooms = ((one.room + grant * (key in self.recipients), one.step) for key, one in self.by_trip.items())
        return min((int(room // step) for room, step in rooms if step), default=PROBE_ACTIONS)

    @property
    def advice(self) -> str:
        count, is_group = len(self.recipients), len(self.by_trip) > 1
        scope = f"It goes to {count:,} of these trips{', in full to each' * (count > 1)}. " * is_group
        if self.example.budget.per_action:
            return f"{scope}The grant admits only the call that was refused, once, within an hour."
        grant = self.suggested
        rooms = [max(one.room + grant, 0) for one in (self.recipients or self.by_trip).values()]
        room = " to ".join(dict.fromkeys(map(self._show, (min(rooms), max(rooms)))))
        if not self.lacking_room:
            return f"Optional: this budget had {room} of room when the page loaded. {scope}".strip()
        least = max(one.needed for one in self.lacking_room.values())
        floor = f" It needs at least {self._show(least)} to resume." * (least > 0)
        return f"{scope}{self._show(grant)} leaves {room} of room.{floor}"

    def _show(self, amount: Quantity) -> str:
        return self.unit.show(rounded_up(amount))


def for_trips(fleet: Fleet, rule: str, rows: Sequence[TripRow]) -> dict[str, Offer]:
    """By rule, for every budget of the trips' subjects."""
    offers: dict[str, Offer] = {}
    shortfalls = decisions.shortfalls(fleet, rows)
    for row in rows:
        for one in shortfalls[row.id]:
            offer = offers.setdefault(one.rule.name, Offer(one.rule.name == rule or len(rows) == 1))
            offer.by_trip[row.id] = one
            # After one grant, a second is suggested only where resuming would be refused without it.
            if one.blocks or (one.is_tight and one.rule.name not in row.trip.granted):
                offer.lacking_room[row.id] = one
    return offers


def probe_actions(offers: dict[str, Offer]) -> int:
    sizes = (offer.actions for offer in offers.values() if offer.example.rule.effect == "trip")
    return max(1, min([PROBE_ACTIONS, *sizes]))
