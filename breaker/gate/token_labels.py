"""A token's own labels, which win over an agent's on every route."""

from breaker.engine.clock import Instant
from breaker.engine.commands import Ask, Asks, Reports
from breaker.engine.names import FLEET


def pin(command: Ask | Asks | Reports, labels: dict[str, str]) -> None:
    """Put the labels on each call in the command, where no fact from its arguments can replace them."""
    keys = tuple(labels)
    for item in [command] if isinstance(command, Ask) else command.items:
        if item.call is not None:
            item.call.labels = item.call.labels | labels
            item.pinned_labels = keys


def kills_for(kills: dict[str, Instant], labels: dict[str, str]) -> dict[str, Instant]:
    """A kill of one of the labels covers all that the token does, so it is listed as the fleet's too.

    An agent matches kills against its own work, and does not know its token's labels.
    """
    for key, value in labels.items():
        if at := kills.get(f"labels.{key}:{value}"):
            return {FLEET: at} | kills
    return kills
