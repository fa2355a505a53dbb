from django.db import models


class CacheEntry(models.Model):
    """A row of `store.cache`. Deleting one loses nothing that matters for long."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "store_cache"
        verbose_name_plural = "cache entries"

    def __str__(self) -> str:
        return self.cache_key
