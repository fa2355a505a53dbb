"""What the largest OTLP exports cost a server, against an ordinary one. Linux only."""

import gzip
import tempfile
from pathlib import Path

from benchmarks.usage import Worker
from breaker.gate.otlp.wire import MAX_EXPORT_BYTES, MAX_SPANS
from tests.otlp.helpers import CHAT, GZIP, JSON, PROTOBUF, export, field, send, span
from tests.support import Server

BATCH = 512  # an exporter's default


def exports():
    """Each with its name, its headers and the status that it must get."""
    prompt = {"gen_ai.input.messages": "x" * (MAX_EXPORT_BYTES // BATCH - 1000)}
    yield "512 model calls", export(*[span(n + 1, CHAT) for n in range(BATCH)]), JSON, 200
    yield "2 million empty groups", field(1) * 2_000_000, PROTOBUF, 413
    yield "64 MiB of empty groups", field(1) * (MAX_EXPORT_BYTES // 2), PROTOBUF, 413
    yield "the same in JSON", b'{"resourceSpans":[' + b"{}," * (MAX_EXPORT_BYTES // 3 - 10), JSON, 413
    yield "200 MiB of spaces", b" " * (200 << 20), JSON, 413
    yield "512 calls in 64 MiB", export(*[span(n + 1, CHAT | prompt) for n in range(BATCH)]), JSON, 200
    yield "100,000 model calls", export(*[span(n + 1, CHAT) for n in range(MAX_SPANS)]), JSON, 200


def main():
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        worker = Worker(server)
        idle, usual = worker.megabytes(), None
        print(f"One gzipped export: a worker's processor time, and its peak memory ({idle:.0f} MB when idle)")
        for name, body, headers, status in exports():
            fleet = server.fleet("name: budget, signal: spend, limit: 1000000")
            before = worker.cpu_seconds()
            send(fleet, gzip.compress(body, 1), headers | GZIP).expect(status)
            seconds, peak = worker.cpu_seconds() - before, worker.megabytes("VmHWM")
            usual = usual or seconds
            print(
                f"  {name:24} {status}  {seconds:5.2f} s {seconds / usual:6.1f}x"
                f"  {peak:4.0f} MB so far {peak / idle:4.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
