"""Django's cache in the database, so that all processes share it and none needs Redis.

Django's own database backend unpickles its rows. Whoever could write one could then run code in the
server and read the audit key, so this one keeps JSON.
"""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.db import IntegrityError, transaction
from django.utils import timezone

from breaker.store.models import CacheEntry

FOR_EVER = datetime(9000, 1, 1, tzinfo=UTC)


class JsonCache(BaseCache):
    def __init__(self, location: str, params: dict[str, Any]) -> None:
        super().__init__(params)

    def get(self, key: str, default: Any = None, version: int | None = None) -> Any:
        entries = CacheEntry.objects.filter(cache_key=self.make_key(key, version), expires__gt=timezone.now())
        entry = entries.first()
        return default if entry is None else json.loads(entry.value)

    def get_many(self, keys: Iterable[str], version: int | None = None) -> dict[str, Any]:
        by_stored = {self.make_key(key, version): key for key in keys}
        entries = CacheEntry.objects.filter(cache_key__in=by_stored, expires__gt=timezone.now())
        return {by_stored[entry.cache_key]: json.loads(entry.value) for entry in entries}

    def set(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> None:
        entry = CacheEntry(cache_key=self.make_key(key, version), **self._columns(value, timeout))
        CacheEntry.objects.bulk_create(
            [entry], update_conflicts=True, unique_fields=["cache_key"], update_fields=["value", "expires"]
        )

    def add(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        """Of several processes that add one key, one is told True. allauth's locks rest on that."""
        entry = CacheEntry(cache_key=self.make_key(key, version), **self._columns(value, timeout))
        # Not `get_or_create`: it raises if the holder lets go between its insert and its second look.
        try:
            with transaction.atomic():
                CacheEntry.objects.filter(cache_key=entry.cache_key, expires__lte=timezone.now()).delete()
                entry.save(force_insert=True)
        except IntegrityError:
            return False
        return True

    def delete(self, key: str, version: int | None = None) -> bool:
        return bool(CacheEntry.objects.filter(cache_key=self.make_key(key, version)).delete()[0])

    def clear(self) -> None:
        CacheEntry.objects.all().delete()

    def _columns(self, value: Any, timeout: Any) -> dict[str, Any]:
        ends = self.get_backend_timeout(timeout)
        expires = FOR_EVER if ends is None else datetime.fromtimestamp(ends, UTC)
        return {"value": json.dumps(value), "expires": expires}
