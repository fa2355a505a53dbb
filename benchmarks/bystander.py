"""What a fault costs those who have nothing to do with it. Linux only."""

import statistics
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.usage import Worker
from tests.support.load import BUDGET

SECONDS = 5
P99_MS, KILL_SECONDS, MEGABYTES = 250, 1, 300
HEADING = f"  {'Fault':<36}{'asks':>5}{'median':>10}{'p99':>10}{'worst kill':>12}{'memory':>9}"


@contextmanager
def repeating(work, *, threads=1, pause=0.0):
    """Calls `work` over and over in the background, and gives the seconds that each call took."""
    ending, timings = threading.Event(), []

    def repeat():
        while not ending.is_set():
            start = time.perf_counter()
            work()
            timings.append(time.perf_counter() - start)
            ending.wait(pause)

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield timings
        finally:
            ending.set()
    for one in running:
        one.result()


class Bystander:
    """A quiet fleet that keeps asking, and an operator who keeps killing runs in the fleet with the fault."""

    def __init__(self, server):
        self.admin, self.quiet = server.admin, server.fleet(BUDGET)
        self.worker = Worker(server)
        self.quiet.act()

    @contextmanager
    def watching(self, fault, fleet, *, status=200, kill_seconds=KILL_SECONDS):
        """Measures the block, for `SECONDS` at least, and prints a row."""

        def kill():
            self.admin.kill(fleet, subject=f"run:{uuid.uuid4().hex}")

        self.worker.forget_peak()
        with (
            repeating(lambda: self.quiet.ask(cost=1).expect(status), threads=4, pause=0.05) as asks,
            repeating(kill, pause=1) as kills,
        ):
            end = time.monotonic() + SECONDS
            yield
            time.sleep(max(end - time.monotonic(), 0))
        median_ms = statistics.median(asks) * 1000
        p99_ms = statistics.quantiles(asks, n=100, method="inclusive")[-1] * 1000
        peak = self.worker.megabytes("VmHWM")
        is_met = p99_ms < P99_MS and max(kills) < kill_seconds and peak < MEGABYTES
        print(
            f"  {fault:<36}{len(asks):5}{median_ms:7.0f} ms{p99_ms:7.0f} ms{max(kills):10.2f} s{peak:6.0f} MB"
            f"  {'met' if is_met else 'MISSED'}",
            flush=True,
        )
