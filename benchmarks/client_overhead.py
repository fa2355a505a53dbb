"""The time that the client adds to a guarded call, beside the bare HTTP requests that it has to make.

python -m benchmarks.client_overhead
"""

import asyncio
import http.client
import json
import statistics
import tempfile
import time
from pathlib import Path

from breaker_client import Breaker
from tests.support import Server

CALLS = 100
ROUNDS = 5
WORK_SECONDS = 0.01
RULES = (
    "name: budget, signal: spend, limit: 1000000",
    "name: failing, signal: error_rate, limit: 50%, window: 5m",
)


def timed(call, pause_seconds):
    for number in range(CALLS):
        start = time.perf_counter()
        call(number)
        yield time.perf_counter() - start
        time.sleep(pause_seconds)


async def timed_async(call, pause_seconds):
    seconds = []
    for number in range(CALLS):
        start = time.perf_counter()
        await call(number)
        seconds.append(time.perf_counter() - start)
        await asyncio.sleep(pause_seconds)
    return seconds


def bare_requests(fleet):
    """An ask and its report, over one kept-alive connection of the standard library."""
    connection = http.client.HTTPConnection("127.0.0.1", fleet.server.port)

    def post(route, **body):
        connection.request(
            "POST", f"/api/v1/{route}", json.dumps(body), {"Authorization": f"Bearer {fleet.token}"}
        )
        return json.load(connection.getresponse())

    def call(number):
        permit = post("permits", agent="bare", action="work", cost="0.01", args={"number": number})
        post("reports", id=permit["id"], result={"done": number})

    return call


def measure(fleet):
    breaker = Breaker("guarded", url=fleet.server.url, token=fleet.token)

    @breaker.guard(cost="0.01")
    def work(number):
        return {"done": number}

    @breaker.guard("work", cost="0.01")
    async def async_work(number):
        return {"done": number}

    cases = {
        "bare HTTP: an ask and a report": lambda: timed(bare_requests(fleet), WORK_SECONDS),
        "sync, 10 ms between calls": lambda: timed(work, WORK_SECONDS),
        "async, 10 ms between calls": lambda: asyncio.run(timed_async(async_work, WORK_SECONDS)),
        "sync, back to back": lambda: timed(work, 0),
        "async, back to back": lambda: asyncio.run(timed_async(async_work, 0)),
    }
    samples = {name: [] for name in cases}
    for _ in range(ROUNDS):  # In turns, so that a busy moment does not fall on one case.
        for name, case in cases.items():
            samples[name].extend(case())
    assert breaker.flush() and not breaker.dropped_reports
    return samples


def main():
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        samples = measure(server.fleet(*RULES))
    bare = statistics.median(next(iter(samples.values())))
    print(f"Time per call of an empty function, {CALLS * ROUNDS:,} calls each (SQLite, one worker, loopback)")
    for name, seconds in samples.items():
        median, p99 = statistics.median(seconds), statistics.quantiles(seconds, n=100)[98]
        print(
            f"  {name:32} p50 {median * 1000:5.2f} ms  p99 {p99 * 1000:6.2f} ms  {median / bare:.2f} x bare"
        )


if __name__ == "__main__":
    main()
