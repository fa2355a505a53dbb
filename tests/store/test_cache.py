from django.core.cache import cache

from breaker.jobs.retention import forget_cached
from breaker.store.models import CacheEntry

# Each thread takes and drops one lock as fast as it can, the way allauth does around a sign-in.
CONTEND = """
from concurrent.futures import ThreadPoolExecutor
from django.core.cache import cache

def count(_):
    for _ in range(25):
        while not cache.add("lock", True, timeout=120):
            pass
        cache.set("count", cache.get("count", 0) + 1)
        cache.delete("lock")

cache.set("lock", True, timeout=-1)
with ThreadPoolExecutor(6) as pool:
    list(pool.map(count, range(6), timeout=120))
print(cache.get("count"))
"""


def test_a_key_is_added_once_until_it_expires(db):
    assert cache.add("key", "stale", timeout=-1)
    assert cache.add("key", "first")
    assert not cache.add("key", "second")
    assert cache.get("key") == "first"


def test_retention_deletes_only_what_has_expired(db):
    cache.set_many({"stale": 1, "older": 2}, timeout=-1)
    cache.set("fresh", 3)

    forget_cached()

    assert (CacheEntry.objects.count(), cache.get("fresh")) == (1, 3)


def test_a_contended_lock_has_one_holder_and_raises_nothing(any_installation):
    any_installation.cli("user", "list")  # migrates

    assert any_installation.cli("manage", "shell", "--no-imports", "-c", CONTEND).stdout == "150\n"
