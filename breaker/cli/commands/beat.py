"""Run Celery beat, which tells the workers when to run each job. Needs BREAKER_REDIS_URL.

One is enough, and a second does no harm.
"""

import argparse
import logging

from breaker.cli.background import celery_app

logger = logging.getLogger("breaker.cli.beat")  # logger names are public


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    with celery_app() as app:
        logger.info("Beat is scheduling jobs.")
        app.start(["--quiet", "beat"])
