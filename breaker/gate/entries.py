"""A request as the decider gets it."""

from msgspec import Struct

from breaker.engine.commands import AgentCommand


class Entry(Struct, gc=False):
    fleet_id: int
    token_id: int
    command: AgentCommand
