"""Drives real servers and services the way their users do."""

from tests.support.fleet import Fleet, Operator, policy
from tests.support.http import Reply
from tests.support.processes import Process, free_port, require
from tests.support.server import Server
from tests.support.waiting import concurrently, eventually

__all__ = [
    "Fleet",
    "Operator",
    "Process",
    "Reply",
    "Server",
    "concurrently",
    "eventually",
    "free_port",
    "policy",
    "require",
]
