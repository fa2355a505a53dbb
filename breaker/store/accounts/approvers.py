"""An approval counts only while its giver still has the right to give it."""

from collections.abc import Iterable

from breaker.engine import clock
from breaker.engine.state.trips import Signature
from breaker.store.accounts.access import people_with
from breaker.store.models import Scope, Token, User


def withdrawn(fleet_id: int, signatures: Iterable[Signature]) -> frozenset[Signature]:
    """Those that no longer count in this fleet.

    Their giver may no longer resume there, has been deactivated since, or used a token that is now revoked.
    A name that is no user's comes from a program that calls the store itself, and is left alone.
    """
    given = set(signatures)
    if not given:
        return frozenset()
    names = {one.actor for one in given}
    entitled = set(
        people_with(Scope.RESUME, fleet_id).filter(username__in=names).values_list("id", flat=True)
    )
    counts_from = {
        name: clock.NEVER if user_id not in entitled else clock.from_datetime(changed) if changed else 0
        for user_id, name, changed in User.objects.filter(username__in=names).values_list(
            "id", "username", "active_changed_at"
        )
    }
    tokens = Token.objects.filter(user__username__in=names, revoked_at__isnull=False)
    revoked = {f"token:{token_id}" for token_id in tokens.values_list("id", flat=True)}
    return frozenset(one for one in given if one.at < counts_from.get(one.actor, 0) or one.via in revoked)
