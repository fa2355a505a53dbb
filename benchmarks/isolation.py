"""A quiet fleet's latency, a kill's delay and the worker's memory during each fault. Linux only, as root.

python -m benchmarks.isolation [SCENARIO...]
"""

import gzip
import itertools
import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from unittest import mock

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks import bystander
from benchmarks.bystander import Bystander, repeating
from benchmarks.filling import add_fleet, fill
from breaker.engine import clock
from breaker.engine.parsing import MAX_BODY_BYTES
from breaker.engine.parsing.bodies import MAX_REPORTS
from breaker.gate.otlp.wire import MAX_SPANS
from tests.support import Fleet, Server, eventually
from tests.support.faults import ShiftedClock, SmallDisk, frozen_holding
from tests.support.load import BUDGET
from tests.support.services import Postgres

PERMITS = 100_000
FROZEN_KILL_SECONDS = 15
OTLP_HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
REPORT = {"agent": "bot", "action": "work", "cost": 1}


def add_expired_permits():
    from breaker.engine.parsing import parse_ask
    from breaker.store import ledger

    earlier = clock.now() - 10 * clock.MINUTE
    with mock.patch.object(clock, "now", return_value=earlier):
        token = add_fleet("backlog", f"rules: [{{{BUDGET}}}]")
        for _ in range(PERMITS // 1000):
            ask = b'{"agent": "agent-%d", "action": "slow", "cost": 1, "ttl": 60}'
            ledger.apply("backlog", [parse_ask(ask % (number % 200)) for number in range(1000)])
    return token


def largest_export():
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in range(1, MAX_SPANS + 1):
        span = spans.add(trace_id=b"t" * 16, span_id=number.to_bytes(8), end_time_unix_nano=time.time_ns())
        for key, value in ("operation.name", "execute_tool"), ("tool.name", "work"), ("agent.name", "bot"):
            span.attributes.add(key=f"gen_ai.{key}").value.string_value = value
    return request.SerializeToString()


def send_export(fleet, body):
    """The connection, from which the answer can be read."""
    connection = HTTPConnection("127.0.0.1", fleet.server.port)
    connection.request("POST", "/v1/traces", body, OTLP_HEADERS | {"Authorization": f"Bearer {fleet.token}"})
    return closing(connection)


def reporter(fleet, reports):
    body = json.dumps(reports, separators=(",", ":")).encode()
    return lambda: fleet.post("reports", body).expect(200)


def long_lists(server):
    objects = [{"a": 1}] * (MAX_BODY_BYTES // MAX_REPORTS // 9)
    with server:
        watcher, fleet, stopped = Bystander(server), server.fleet(BUDGET), server.fleet()
        with watcher.watching("None", fleet):
            pass
        server.admin.kill(stopped)
        steps = itertools.count()

        def loop_while_stopped():
            runs = [f"run-{next(steps) // 5}" for _ in range(MAX_REPORTS)]
            stopped.post("reports", [REPORT | {"run": run, "result": "same"} for run in runs]).expect(200)

        large = [REPORT | {"args": objects}] * MAX_REPORTS
        for fault, culprit, send in (
            ("Lists of 1,000 reports", fleet, reporter(fleet, [REPORT] * MAX_REPORTS)),
            ("Lists of 4 MB of small objects", fleet, reporter(fleet, large)),
            ("A killed fleet reports 1,000 loops", stopped, loop_while_stopped),
        ):
            with watcher.watching(fault, culprit), repeating(send, threads=2):
                time.sleep(bystander.SECONDS)


def large_exports(server):
    empty_groups, spans = gzip.compress(b"\x0a\x00" * 2_000_000), gzip.compress(largest_export())
    with server:
        watcher, fleet = Bystander(server), server.fleet(BUDGET)

        def send_empty_groups():
            with send_export(fleet, empty_groups) as connection:
                assert connection.getresponse().status == 413

        def has_actions():
            time.sleep(1)
            return server.admin.get("actions", fleet=fleet.name, limit=1).results

        with watcher.watching("OTLP: 2 million empty groups", fleet), repeating(send_empty_groups, threads=2):
            time.sleep(bystander.SECONDS)
        # All of the reading, and the first seconds of the booking, which goes on in equal steps.
        with watcher.watching(f"OTLP: {MAX_SPANS:,} spans", fleet), send_export(fleet, spans):
            eventually(has_actions, seconds=300)
            time.sleep(bystander.SECONDS)


def mass_expiry(server):
    fleet = Fleet(server, "backlog", fill(server, add_expired_permits))
    with server:
        watcher = Bystander(server)
        with (
            watcher.watching(f"{PERMITS:,} permits expire", fleet),
            repeating(lambda: fleet.ask(cost=0).expect(200), threads=4),
        ):
            time.sleep(bystander.SECONDS)
        print(f"    {fleet.used('budget', 'fleet'):,.0f} of them were booked by the end.")


def clock_jump(server):
    shifted = ShiftedClock(server.folder)
    server.env |= shifted.variables
    with server:
        watcher, fleet = Bystander(server), server.fleet(BUDGET)
        with watcher.watching("The clock jumps a year, and back", fleet):
            shifted.set(365 * 86_400)
            for _ in range(5):
                reporter(fleet, [REPORT] * MAX_REPORTS)()
            shifted.set(0)
            with repeating(lambda: fleet.ask().expect(200), threads=4):
                time.sleep(bystander.SECONDS / 2)


def full_disk(server):
    with SmallDisk(server.folder / "disk") as disk:
        shutil.copytree(server.home, disk.folder, dirs_exist_ok=True)
        server.env["BREAKER_HOME"] = str(disk.folder)
        with server:
            watcher, fleet = Bystander(server), server.fleet(BUDGET)
            disk.fill()
            eventually(lambda: fleet.ask().status == 503)
            with watcher.watching("The disk is full (asks get 503)", fleet, status=503):
                pass


def frozen_server(server):
    with (
        Postgres() as postgres,
        Server(server.folder / "postgresql", BREAKER_DATABASE_URL=postgres.create_database()) as other,
    ):
        watcher, fleet = Bystander(other), other.fleet(BUDGET)
        with (
            frozen_holding(other, [fleet]),
            watcher.watching("A server freezes on PostgreSQL", fleet, kill_seconds=FROZEN_KILL_SECONDS),
        ):
            fleet.ask().expect(200)


SCENARIOS = {
    one.__name__: one
    for one in (long_lists, large_exports, mass_expiry, clock_jump, full_disk, frozen_server)
}


def main(names):
    if unknown := set(names) - set(SCENARIOS):
        sys.exit(f"There is no scenario {unknown.pop()!r}. Choose from: {', '.join(SCENARIOS)}.")
    print(
        f"The targets: a p99 under {bystander.P99_MS} ms, a kill within {bystander.KILL_SECONDS} s"
        f" ({FROZEN_KILL_SECONDS} s behind a frozen server), and a worker under {bystander.MEGABYTES} MB."
    )
    print(bystander.HEADING, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        empty = Server(Path(folder, "empty"))
        empty.person("root", "admin")
        for name in names or SCENARIOS:
            SCENARIOS[name](empty.copy(Path(folder, name)))


if __name__ == "__main__":
    main(sys.argv[1:])
