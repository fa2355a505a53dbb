"""Show when each background job last succeeded. The exit status is 1 if one has stalled."""

import argparse

from breaker.cli import database, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    with database.opened():
        from breaker.jobs import health

        statuses = health.statuses()
    rows = []
    for job in statuses:
        healthy = "ok" if job.succeeded_at else "waiting"
        state = "stalled" if job.is_stalled else "failing" if job.error else healthy
        last = f"{job.succeeded_at:%Y-%m-%dT%H:%M:%SZ}" if job.succeeded_at else "never"
        rows.append((job.name, state, f"last success: {last}", job.error))
    print_table(rows)
    return int(any(job.is_stalled for job in statuses))
