from django.apps import AppConfig
from django.db.backends.signals import connection_created

from breaker.store import locks


class StoreConfig(AppConfig):
    name = "breaker.store"
    label = "store"

    def ready(self) -> None:
        connection_created.connect(locks.set_timeouts)
