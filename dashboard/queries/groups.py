"""Current trips, grouped so that one cause takes one decision."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.urls import reverse

from breaker.engine.names import FLEET, kind_of
from breaker.store.decisions import MOST_TRIPS
from breaker.store.models import TripRow
from breaker.store.models.trips import TripQuerySet

TARGETS_PER_RULE = 5

_BREADTH = {FLEET: 0, "run": 2}  # what stops the most work comes first


class Key(NamedTuple):
    fleet: str
    rule: str  # empty for pauses
    target: str  # empty for those that share no target
    acknowledged: bool


class Member(NamedTuple):
    id: str
    subject: str
    state: str
    target: str


@dataclass
class Group:
    key: Key
    members: list[Member]  # newest first
    shown: list[TripRow] = field(default_factory=list)

    @property
    def url(self) -> str:
        query = {name: value for name, value in self.key._asdict().items() if value}
        return reverse("console:group", query=query)

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def not_shown(self) -> int:
        return self.size - len(self.shown)

    @property
    def ids(self) -> list[str]:
        """The trips that one decision covers."""
        return [member.id for member in self.members[:MOST_TRIPS]]

    @property
    def probing(self) -> int:
        return sum(member.state == "half_open" for member in self.members)

    @property
    def noun(self) -> str:
        kinds = {kind_of(member.subject) for member in self.members}
        kind = kinds.pop().removeprefix("labels.") if len(kinds) == 1 else "subject"
        return kind if self.size == 1 or kind.endswith("s") else f"{kind}s"


def current(trips: TripQuerySet) -> list[Group]:
    """The broadest stops first, and then the newest."""
    rows = trips.current().order_by("-id")
    by_rule = defaultdict(list)
    for fleet, rule, acknowledged, *member in rows.values_list(
        "fleet__name", "rule", "acknowledged", *Member._fields
    ):
        by_rule[Key(fleet, rule, "", acknowledged)].append(Member(*member))
    groups = [group for key, members in by_rule.items() for group in _by_target(key, members)]
    groups.sort(key=lambda group: group.members[0].id, reverse=True)
    return sorted(
        groups, key=lambda group: min(_BREADTH.get(kind_of(one.subject), 1) for one in group.members)
    )


def find(key: Key) -> Group:
    """The group as it is now, which may be empty."""
    trips = TripRow.objects.filter(fleet__name=key.fleet, rule=key.rule, acknowledged=key.acknowledged)
    if key.target:  # `current` would dissolve the group once a single trip is left in it
        rows = trips.current().filter(target=key.target).order_by("-id").values_list(*Member._fields)
        return Group(key, [Member(*row) for row in rows])
    return next((group for group in current(trips) if group.key == key), Group(key, []))


def load(groups: Sequence[Group], each: int) -> None:
    """Read the newest trips of each group in full."""
    rows = TripRow.objects.brief().in_bulk([one.id for group in groups for one in group.members[:each]])
    for group in groups:
        group.shown = [rows[one.id] for one in group.members[:each] if one.id in rows]


def passed(ids: Sequence[str]) -> list[str]:
    """The trips whose probe has passed. A search of the stored text first rules out most others."""
    rows = TripRow.objects.brief().filter(id__in=ids, data__contains='"passed"')
    return [row.id for row in rows if row.trip.probe and row.trip.probe.verdict == "passed"]


def partly_approved(ids: Sequence[str]) -> list[TripRow]:
    """The trips that may have a request waiting. Some of the requests may have lapsed."""
    return list(TripRow.objects.brief().filter(id__in=ids, data__contains='"pending"').order_by("-id"))


def _by_target(key: Key, members: list[Member]) -> Iterable[Group]:
    """Only a target that several trips share is a cause of its own."""
    counts = Counter(member.target for member in members if member.target)
    shared = {target for target, count in counts.most_common(TARGETS_PER_RULE) if count > 1}
    split = defaultdict(list)
    for member in members:
        split[member.target if member.target in shared else ""].append(member)
    return (Group(key._replace(target=target), found) for target, found in split.items())
