"""Answers for when nothing can be written.

An agent that is stopped hears so, rather than 503, which a client that fails open would take as a yes.
"""

from collections.abc import Sequence

from breaker.engine.answers import Refusal
from breaker.engine.commands import AgentCommand, Ask, Asks
from breaker.engine.errors import BreakerError, Unavailable
from breaker.gate.callers import unknown_token
from breaker.gate.entries import Entry
from breaker.store.ledger import status


def refuse(entries: Sequence[Entry], error: Unavailable) -> list[Refusal | BreakerError]:
    """For each of one fleet's requests, the stop that covers it, or else `error`."""
    fleet_id = entries[0].fleet_id
    subjects = [_subjects_of(entry.command) for entry in entries]
    found = status.read({fleet_id: {name for names in subjects for name in names}}).get(fleet_id)
    return [
        unknown_token()
        if found is None or entry.token_id in found.kill_cache.revoked_tokens
        else next(iter(found.stops(names)), error)
        for entry, names in zip(entries, subjects, strict=True)
    ]


def _subjects_of(command: AgentCommand) -> list[str]:
    asks = command.items if isinstance(command, Asks) else [command] if isinstance(command, Ask) else []
    return [name for ask in asks for name in ask.call.subjects().values()]
