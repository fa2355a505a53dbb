"""Who is calling. Tokens are cached; revocation is checked where each request is answered."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.utils import timezone

from breaker.engine.errors import BreakerError, Forbidden, Unauthorized, Unavailable
from breaker.gate.database import DatabaseThread
from breaker.gate.decider import Decider
from breaker.gate.http import Request
from breaker.store import disk
from breaker.store.accounts import tokens
from breaker.store.ledger import policy_cache
from breaker.store.ledger.kill_cache import KillCache
from breaker.store.models import Token

CACHED_TOKENS = 10_000
NOTE_USE_SECONDS = tokens.LAST_USE_PRECISION.total_seconds()
NOTE_PAUSE_SECONDS = 0.25


@dataclass(slots=True)
class Caller:
    token: Token
    fleet_id: int
    fleet: str
    pinned_agent: str | None
    noted_at: float = -NOTE_USE_SECONDS

    def is_revoked(self, kill_cache: KillCache) -> bool:
        return self.token.id in kill_cache.revoked_tokens


def unknown_token() -> Unauthorized:
    return Unauthorized("This token is unknown or was revoked.")


class Callers:
    def __init__(self, decider: Decider) -> None:
        self._decider = decider
        self._writer = DatabaseThread("gate-token-use")  # a write may wait, and must hold up no read
        self._known: dict[bytes, Caller] = {}
        self._used: set[int] = set()  # the ids of tokens whose use is not written yet
        self._noting: asyncio.Task[None] | None = None

    async def identify(self, request: Request) -> Caller:
        return await self.with_authorization(request.headers.get(b"authorization", b""))

    async def with_authorization(self, header: bytes) -> Caller:
        caller = self._known.get(header) or await self._look_up(header)
        now = time.monotonic()
        if now - caller.noted_at >= NOTE_USE_SECONDS:
            caller.noted_at = now
            self._used.add(caller.token.id)
            if self._noting is None:
                self._noting = asyncio.create_task(self._note_uses())
        return caller

    async def _look_up(self, header: bytes) -> Caller:
        scheme, _, secret = header.decode("latin-1").strip().partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise Unauthorized('Send an agent token in the header "Authorization: Bearer TOKEN".')
        token = await self._decider.token_reads.run(partial(_find_token, secret.strip()))
        if token is None:
            raise unknown_token()
        if token.fleet is None:
            raise Forbidden("This is a person's token. Agents need one that belongs to a fleet.")
        if len(self._known) >= CACHED_TOKENS:
            del self._known[next(iter(self._known))]
        return self._known.setdefault(
            header, Caller(token, token.fleet.id, token.fleet.name, token.agent or None)
        )

    async def _note_uses(self) -> None:
        """One write for all tokens that were used meanwhile, since each write takes a turn at the disk."""
        try:
            while self._used:
                used, self._used = self._used, set()
                with suppress(Unavailable):
                    await self._writer.run(partial(_note_uses, used))
                await asyncio.sleep(NOTE_PAUSE_SECONDS)
        finally:
            self._noting = None


def _find_token(secret: str) -> Token | None:
    """Its fleet's policy is parsed here, or after a restart many would be parsed under one lock."""
    token = tokens.find(secret)
    if token and token.fleet:
        with suppress(BreakerError):  # the commit reports a damaged policy
            policy_cache.policy_of(token.fleet)
    return token


def _note_uses(token_ids: set[int]) -> None:
    disk.require_room()
    Token.objects.filter(id__in=token_ids).update(last_used_at=timezone.now())
