"""Reading and writing holds. They are rare beside actions, so the ORM is quick enough."""

from collections.abc import Collection

from django.db.models import Min, Q, QuerySet

from breaker.engine import clock
from breaker.engine.state.holds import HOLD_LASTS, UNFINISHED, Hold
from breaker.engine.state.rows import Writes
from breaker.store import codec, encryption
from breaker.store.models import HoldRow


def read(fleet_id: int, hold_id: str) -> Hold | None:
    text = _of(fleet_id).filter(id=hold_id).values_list("data", flat=True).first()
    return codec.HOLD.load(text) if text else None


def latest_id(fleet_id: int, binding: str) -> str | None:
    return _of(fleet_id).filter(binding=binding).order_by("-at").values_list("id", flat=True).first()


def due(fleet_id: int, now: clock.Instant, limit: int) -> dict[str, Hold]:
    """The first of those that have lapsed and are not yet recorded as expired."""
    rows = _of(fleet_id).filter(lapses_at__lte=now).order_by("lapses_at").values_list("id", "data")
    return {hold_id: codec.HOLD.load(text) for hold_id, text in rows[:limit]}


def dated_after(fleet_id: int, now: clock.Instant, limit: int) -> list[Hold]:
    """Those that were made or approved while the clock was ahead."""
    ahead = Q(at__gt=clock.to_datetime(now)) | Q(lapses_at__gt=now + HOLD_LASTS)
    return list(map(codec.HOLD.load, _of(fleet_id).filter(ahead).values_list("data", flat=True)[:limit]))


def next_lapse(fleet_id: int) -> clock.Instant | None:
    first: int | None = _of(fleet_id).filter(lapses_at__isnull=False).aggregate(at=Min("lapses_at"))["at"]
    return first


def subjects_of_waiting(fleet_id: int, ids: Collection[str]) -> dict[str, Collection[str]]:
    """The breakers that each one's action passes. Those that no longer wait are left out."""
    rows = _of(fleet_id).filter(id__in=ids).values_list("data", flat=True)
    found, now = map(codec.HOLD.load, rows), clock.now()
    return {one.id: one.action.subjects().values() for one in found if one.state_at(now) == "waiting"}


def write(fleet_id: int, writes: Writes) -> None:
    rows = [
        HoldRow(
            id=hold.id,
            fleet_id=fleet_id,
            data=codec.HOLD.dump(hold),
            binding=hold.binding,
            agent=hold.action.agent,
            call=hold.action.action,
            rule=hold.rule,
            state=hold.state,
            at=clock.to_datetime(hold.at),
            lapses_at=hold.until if hold.state in UNFINISHED else None,
            arguments=encryption.encrypt(writes.arguments[hold.id]) if hold.id in writes.arguments else "",
        )
        for hold in writes.holds.values()
    ]
    changing = ["data", "rule", "state", "at", "lapses_at"]
    HoldRow.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=changing)


def _of(fleet_id: int) -> QuerySet[HoldRow]:
    return HoldRow.objects.filter(fleet_id=fleet_id)
