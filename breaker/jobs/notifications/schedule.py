"""Picks the channels that are due, and records each attempt. The state is in SQL, so senders can share it."""

import logging
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, Subquery, Value
from django.utils import timezone

from breaker.store.models import Channel, Delivery

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=20)  # longer than any turn; after it, a dead sender's messages are sent again
# People get a message once events have paused, or have gone on for long. Then the channel rests.
PAUSE = timedelta(seconds=2)
LONGEST_GATHERING = timedelta(seconds=10)
REST = timedelta(seconds=30)
# A failing channel is tried more often than any one message, so that the other messages get their turn.
LONGEST_CHANNEL_BACKOFF_SECONDS = 30
LONGEST_MESSAGE_BACKOFF_SECONDS = 300

IDS_PER_QUERY = 500


class Turn(NamedTuple):
    channel: Channel
    urgent_only: bool


def due(now: datetime, *, excluding: Collection[int] = ()) -> Iterator[Turn]:
    """Channels with something to send, those that work first. The length of a queue costs nothing."""
    if not Delivery.objects.pending().exists():
        return
    waiting = Delivery.objects.pending().filter(channel=OuterRef("id"), due_at__lte=now)
    # A bare boolean would keep SQLite from seeking in the index.
    urgent, ordinary = (waiting.filter(urgent=Value(flag)) for flag in (True, False))
    channels = (
        Channel.objects.filter(_is_free(now), Exists(waiting))
        .exclude(id__in=excluding)
        .annotate(
            oldest=Subquery(ordinary.order_by("id").values("created_at")[:1]),
            newest=Subquery(ordinary.order_by("-id").values("created_at")[:1]),
            urgent_failures=Subquery(urgent.order_by("-id").values("failures")[:1]),
        )
    )
    for channel in channels.select_related("fleet").order_by(
        "failures", F("delivered_at").asc(nulls_first=True)
    ):
        is_held = channel.held_until is not None and now < channel.held_until
        if channel.gets_digests and channel.oldest:
            is_held = is_held or now < min(channel.newest + PAUSE, channel.oldest + LONGEST_GATHERING)
        if not is_held:
            yield Turn(channel, urgent_only=False)
        elif channel.urgent_failures == 0 or (channel.urgent_failures and not channel.failures):
            yield Turn(channel, urgent_only=True)


def lease(channel: Channel, now: datetime) -> bool:
    """Take the channel, unless another sender has it or has used it since it was read."""
    unchanged = Q(id=channel.id, delivered_at=channel.delivered_at, failures=channel.failures)
    channel.leased_until = now + LEASE
    return bool(Channel.objects.filter(unchanged, _is_free(now)).update(leased_until=channel.leased_until))


@transaction.atomic
def settle(channel: Channel, delivered: Sequence[Delivery], failed: Sequence[Delivery], error: str) -> None:
    """Record a turn and give the channel back."""
    now = timezone.now()
    state = _after(channel, now, delivered=bool(delivered), error=error)
    if channel.gets_digests and not error and not all(one.urgent for one in delivered):
        state["held_until"] = now + REST
    # The channel's row is locked first, as by whoever deletes it.
    Channel.objects.filter(id=channel.id, leased_until=channel.leased_until).update(
        leased_until=None, **state
    )
    _update(delivered, delivered_at=now)
    by_failures = defaultdict(list)
    for delivery in failed:
        by_failures[delivery.failures + 1].append(delivery)
    for failures, group in by_failures.items():
        longest = LONGEST_CHANNEL_BACKOFF_SECONDS if group[0].urgent else LONGEST_MESSAGE_BACKOFF_SECONDS
        # People get all that waits in one digest, so only the channel's own backoff counts for them.
        wait = timedelta() if channel.gets_digests else backoff(failures, longest)
        _update(group, failures=failures, due_at=now + wait)


@transaction.atomic
def settle_test(channel: Channel, error: str) -> None:
    """After a test that arrives, what has been waiting goes at once.

    A receiver may take the test and go on refusing real events, so only their arrival ends their failure.
    """
    now, rows = timezone.now(), Channel.objects.filter(id=channel.id)
    current = rows.select_for_update().first()  # a sender may have used it while the test was on its way
    if current is None:
        return
    waiting = current.deliveries.pending()
    if not error and waiting.filter(failures__gt=0).exists():
        rows.update(held_until=None)
    else:
        rows.update(**_after(current, now, delivered=not error, error=error))
    if not error:
        waiting.filter(due_at__gt=now).update(due_at=now)


def backoff(failures: int, longest_seconds: int) -> timedelta:
    """From half to all of 2, 4, 8… seconds."""
    return timedelta(seconds=min(2 ** min(failures, 16), longest_seconds) * random.uniform(0.5, 1))


def _after(channel: Channel, now: datetime, *, delivered: bool, error: str) -> dict[str, Any]:
    """The channel's new state. Only a change for better or worse is logged."""
    state: dict[str, Any] = {}
    extra = {"channel": channel.id, "fleet": channel.fleet.name}
    if delivered:
        state = {"delivered_at": now, "failures": 0, "failing_since": None, "error": ""}
    if error:
        failures = 1 if delivered else channel.failures + 1
        state |= {
            "failures": failures,
            "failing_since": now if delivered else channel.failing_since or now,
            "error": error[:200],
            "held_until": now + backoff(failures, LONGEST_CHANNEL_BACKOFF_SECONDS),
        }
        if error != channel.error:
            logger.warning("Channel %s of %s is failing. %s", *extra.values(), error, extra=extra)
    elif delivered and channel.failures:
        state["held_until"] = None
        logger.info("Channel %s of %s works again", *extra.values(), extra=extra)
    return state


def _is_free(now: datetime) -> Q:
    # A lease that ends too far ahead was taken by a clock that has since been put back.
    return Q(leased_until=None) | Q(leased_until__lte=now) | Q(leased_until__gt=now + 3 * LEASE)


def _update(deliveries: Sequence[Delivery], **fields: Any) -> None:
    for start in range(0, len(deliveries), IDS_PER_QUERY):
        ids = [delivery.id for delivery in deliveries[start : start + IDS_PER_QUERY]]
        Delivery.objects.pending().filter(id__in=ids).update(**fields)
