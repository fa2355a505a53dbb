"""Django's `migrate`, in one transaction with the backfill, so that an interrupted upgrade changes nothing.

Django alone commits some migrations before it records them. After a crash in between, they fail for good.
"""

from typing import Any

from django.core.management.commands import migrate
from django.db import connection, transaction

from breaker.store import upgrading


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        # SQLite's schema editor needs foreign keys off before the transaction begins, and checks them itself.
        with connection.constraint_checks_disabled(), transaction.atomic():
            if connection.vendor == "postgresql":  # it cannot alter a table that has deferred checks pending
                with connection.cursor() as cursor:
                    cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            was_behind = upgrading.is_behind()
            super().handle(*args, **options)
            if was_behind and not upgrading.is_behind():
                upgrading.backfill()
