"""People's decisions on holds, and what they are shown of them."""

from typing import Any, NamedTuple

from breaker.engine.commands import ApproveHold, DenyHold
from breaker.engine.errors import BreakerError
from breaker.engine.state.arguments import has_digest, masked, masks_several_words, unpack_arguments
from breaker.engine.state.holds import UNFINISHED, Hold
from breaker.engine.state.trips import Signature
from breaker.store import encryption, ledger
from breaker.store.accounts import approvers
from breaker.store.accounts.access import Access
from breaker.store.free_text import clean_reason
from breaker.store.models import HoldRow, Scope


class Arguments(NamedTuple):
    value: Any  # with secrets masked
    complete: bool  # false if some or all of it came as a digest, or was too large to keep
    masks_several_words: bool


def approve(access: Access, row: HoldRow, reason: str) -> Hold:
    access.require(Scope.RESUME, row.fleet_id)
    return _apply(row, ApproveHold(hold=row.id, by=access.actor, reason=clean_reason(reason)))


def deny(access: Access, row: HoldRow, reason: str = "") -> Hold:
    access.require(Scope.STOP, row.fleet_id)
    return _apply(row, DenyHold(hold=row.id, by=access.actor, reason=clean_reason(reason)))


def approvals_of(row: HoldRow) -> list[Signature]:
    """Until it is used, only those whose givers still have the right."""
    hold = row.hold
    withdrawn = approvers.withdrawn(row.fleet_id, hold.approved_by if hold.state in UNFINISHED else ())
    return [one for one in hold.approved_by if one not in withdrawn]


def arguments_of(row: HoldRow) -> Arguments:
    try:
        value = unpack_arguments(encryption.decrypt(row.arguments))
    except encryption.Unreadable:  # none were kept, or the key has changed
        known = row.hold.action.args
        value = known and {"$digest": known.digest, "preview": known.preview}
    return Arguments(masked(value), not has_digest(value), masks_several_words(value))


def _apply(row: HoldRow, command: ApproveHold | DenyHold) -> Hold:
    [answer] = ledger.apply(row.fleet.name, [command])
    if isinstance(answer, BreakerError):
        raise answer
    assert isinstance(answer, Hold)
    return answer
