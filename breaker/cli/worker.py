"""Run a Celery worker for the background jobs. Needs BREAKER_REDIS_URL, and `breaker beat` to set the pace.

Any number of workers may run.
"""

import argparse
import logging

from breaker.cli.background import celery_app

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    with celery_app() as app:
        logger.info("The worker is waiting for jobs.")
        app.start(["--quiet", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat"])
