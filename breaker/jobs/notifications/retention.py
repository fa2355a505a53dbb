"""Keeps the outbox small."""

import logging
from datetime import timedelta

from breaker.store import trusted_time
from breaker.store.models import Delivery
from breaker.store.models.channels import DeliveryQuerySet

logger = logging.getLogger(__name__)

KEPT = timedelta(days=7)
ROWS_PER_COMMIT = 500  # on SQLite, agents wait for each


def forget_deliveries() -> None:
    """A message is given up only when its channel has been refusing. One that nobody tried yet stays."""
    old = Delivery.objects.filter(created_at__lt=trusted_time.as_datetime() - KEPT)
    _delete(old.filter(delivered_at__isnull=False))
    refused = old.pending().filter(failures__gt=0) | old.pending().filter(channel__failures__gt=0)
    if count := _delete(refused):
        logger.warning("Gave up on %s notifications that could not be delivered in %s days", count, KEPT.days)


def _delete(deliveries: DeliveryQuerySet) -> int:
    count = 0
    while ids := list(deliveries.values_list("id", flat=True)[:ROWS_PER_COMMIT]):
        count += Delivery.objects.filter(id__in=ids).delete()[0]
    return count
