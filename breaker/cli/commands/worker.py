"""Run a Celery worker for the background jobs. Needs BREAKER_REDIS_URL, and `breaker beat` to set the pace.

Any number of workers may run.
"""

import argparse
import logging

from django.conf import settings

from breaker import environment
from breaker.cli.background import celery_app

logger = logging.getLogger("breaker.cli.worker")  # logger names are public


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    with celery_app() as app:
        if not environment.address("BREAKER_URL"):
            logger.warning("Set BREAKER_URL, or the links in notifications lead to %s", settings.BREAKER_URL)
        logger.info("The worker is waiting for jobs.")
        app.start(["--quiet", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat"])
