"""Who hands work to whom, over a fleet's latest hand-offs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from breaker.engine import clock
from breaker.store.models import ActionRow, Fleet

DAYS = 7
MOST_HANDOFFS = 5000

Edge = tuple[str, str]  # from, to


@dataclass
class Pair:
    """Two agents, whichever way the work went."""

    agents: Edge
    handoffs: int = 0
    rejected: int = 0
    reentries: Counter[str] = field(default_factory=Counter)  # by run

    @property
    def reentry_count(self) -> int:
        return self.reentries.total()

    @property
    def worst_run(self) -> str:
        return self.reentries.most_common(1)[0][0] if self.reentries else ""


@dataclass
class Survey:
    edges: Counter[Edge] = field(default_factory=Counter)
    reentries: Counter[Edge] = field(default_factory=Counter)
    depths: Counter[str] = field(default_factory=Counter)  # each run's number of hand-offs
    pairs: list[Pair] = field(default_factory=list)  # most re-entries first
    is_complete: bool = True

    def main_agents(self, most: int) -> list[str]:
        """By re-entries and then by hand-offs, so that a ping-pong pair comes first."""
        weights: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for edge, count in self.edges.items():
            for agent in edge:
                weights[agent][0] += self.reentries[edge]
                weights[agent][1] += count
        return sorted(sorted(weights), key=weights.__getitem__, reverse=True)[:most]


def survey(fleet: Fleet) -> Survey:
    """A hand-off belongs to the time when it was made, however late it was reported."""
    since = clock.now() - DAYS * clock.DAY
    # `number` has the index, and is never before `at`.
    rows = ActionRow.objects.filter(fleet=fleet, kind="handoff", number__gte=since, at__gte=since)
    latest = list(
        rows.order_by("-number").values_list("run", "agent", "target", "outcome")[: MOST_HANDOFFS + 1]
    )
    found = _count(latest[:MOST_HANDOFFS])
    found.is_complete = len(latest) <= MOST_HANDOFFS
    return found


def _count(handoffs: Iterable[tuple[str | None, str, str, str]]) -> Survey:
    found = Survey()
    pairs: dict[Edge, Pair] = {}
    taken = set()
    for run, source, target, outcome in handoffs:
        edge, agents = (source, target), (min(source, target), max(source, target))
        pair = pairs.get(agents) or pairs.setdefault(agents, Pair(agents))
        found.edges[edge] += 1
        pair.handoffs += 1
        pair.rejected += outcome == "rejected"
        if run:
            found.depths[run] += 1
            if target and (run, edge) in taken:
                found.reentries[edge] += 1
                pair.reentries[run] += 1
            taken.add((run, edge))
    found.pairs = sorted(pairs.values(), key=lambda one: (one.reentry_count, one.handoffs), reverse=True)
    return found
