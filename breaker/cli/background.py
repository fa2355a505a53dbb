"""Sets up the Celery application for `worker` and `beat`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings

from breaker.cli import CommandError


@contextmanager
def celery_app() -> Iterator[Any]:
    if not settings.BREAKER_REDIS_URL:
        raise CommandError(
            "Set BREAKER_REDIS_URL first. Without Redis, `breaker serve` runs the jobs itself."
        )

    from celery.signals import setup_logging

    from breaker.cli import database, presence, safeguards

    # Any receiver stops Celery from replacing Django's log handlers, which mask secrets.
    setup_logging.connect(lambda **_: None, weak=False)
    logging.captureWarnings(True)
    with presence.running(), database.opened():
        from breaker.jobs.celery import app

        safeguards.refuse_mismatch()
        presence.stay_connected()
        yield app
