"""Run Celery beat, which tells the workers when to run each job. Needs BREAKER_REDIS_URL.

One is enough, and a second does no harm.
"""

import argparse

from breaker.cli import say
from breaker.cli.background import celery_app


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    with celery_app() as app:
        say("Beat is scheduling jobs.")
        app.start(["--quiet", "beat"])
