"""Answers for when nothing can be written.

An agent that is stopped hears so, rather than 503, which a client that fails open would take as a yes.
"""

from collections.abc import Sequence

from breaker.engine.answers import Refusal
from breaker.engine.commands import AgentCommand, Ask, Asks
from breaker.engine.errors import BreakerError, Unavailable
from breaker.gate.callers import Caller, unknown_token
from breaker.store.ledger import status


def refuse(
    requests: Sequence[tuple[Caller, AgentCommand]], error: Unavailable
) -> list[Refusal | BreakerError]:
    """For each of one fleet's requests, the stop that covers it, or else `error`."""
    fleet_id = requests[0][0].fleet_id
    subjects = [_subjects_of(command) for _, command in requests]
    found = status.read({fleet_id: {name for names in subjects for name in names}}).get(fleet_id)
    return [
        unknown_token()
        if found is None or caller.is_revoked(found.kill_cache)
        else next(iter(found.stops(names)), error)
        for (caller, _), names in zip(requests, subjects, strict=True)
    ]


def _subjects_of(command: AgentCommand) -> list[str]:
    asks = command.items if isinstance(command, Asks) else [command] if isinstance(command, Ask) else []
    return [name for ask in asks for name in ask.call.subjects().values()]
