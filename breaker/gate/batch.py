"""One transaction that decides the waiting requests of one or more fleets."""

import logging

from django.db import InterfaceError, OperationalError

from breaker.engine.errors import Unavailable, undecided
from breaker.gate import read_only
from breaker.gate.callers import unknown_token
from breaker.gate.entries import Entry
from breaker.store import disk, ledger, locks
from breaker.store.models import Fleet

logger = logging.getLogger(__name__)


class Batch:
    """With `wait`, it queues for locks. Otherwise it passes over fleets that someone else has locked."""

    def __init__(self, entries: dict[str, list[Entry]], *, wait: bool = False) -> None:
        self.entries = entries  # by fleet name
        self.wait = wait
        self._committing = False

    def is_repeatable(self) -> bool:
        """Once a commit has been sent, a failure may hide its success."""
        return not self._committing

    def commit(self) -> dict[str, ledger.Answers]:
        """The answers by fleet. One that is left out was locked, and nothing of its has been decided."""
        try:
            disk.require_room()
        except Unavailable as full:
            return {name: [*read_only.refuse(entries, full)] for name, entries in self.entries.items()}
        return self._commit(list(self.entries))

    def _commit(self, fleets: list[str]) -> dict[str, ledger.Answers]:
        try:
            return self._decide(fleets) if fleets else {}
        except ledger.AuditLogLocked as locked:
            return self._commit([name for name in fleets if name not in locked.fleets])
        except (OperationalError, InterfaceError) as error:
            if locks.timed_out(error):
                return {}
            raise
        except Exception:
            if len(fleets) == 1:
                logger.exception("A fleet's requests could not be decided", extra={"fleet": fleets[0]})
                return {name: [undecided()] * len(self.entries[name]) for name in fleets}
        # It was rolled back. One fleet's damaged row or policy must not fail the others.
        return {name: found for one in fleets for name, found in self._commit([one]).items()}

    def _decide(self, fleets: list[str]) -> dict[str, ledger.Answers]:
        with ledger.locked_if_free(fleets, wait=self.wait) as ledgers:
            commands = {
                fleet: [entry.command for entry in self.entries[name] if _is_admitted(entry, fleet)]
                for name, fleet in ledgers.items()
            }
            answers = {name: self._refused(name) for name in _gone(set(fleets) - set(ledgers))}
            for fleet, decided in ledger.apply_together(commands).items():
                remaining = iter(decided)
                answers[fleet.head.name] = [
                    next(remaining) if _is_admitted(entry, fleet) else unknown_token()
                    for entry in self.entries[fleet.head.name]
                ]
            self._committing = True
        return answers

    def _refused(self, fleet: str) -> ledger.Answers:
        return [unknown_token() for _ in self.entries[fleet]]


def _is_admitted(entry: Entry, fleet: ledger.Ledger) -> bool:
    return entry.fleet_id == fleet.head.id and entry.token_id not in fleet.kill_cache.revoked_tokens


def _gone(fleets: set[str]) -> set[str]:
    return fleets and fleets - set(Fleet.objects.filter(name__in=fleets).values_list("name", flat=True))
