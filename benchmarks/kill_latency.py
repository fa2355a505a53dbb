"""The time from sending a kill to its arrival at 1,000 waiting agents, while another fleet keeps asking.

python -m benchmarks.kill_latency
"""

import asyncio
import gc
import multiprocessing
import resource
import statistics
import tempfile
import time
from pathlib import Path

from breaker_client import Breaker, Stopped
from tests.support import Server
from tests.support.load import BUDGET

AGENTS = 1_000
KILLS = 5
STARTED_TOGETHER = 50
TARGET_SECONDS = 0.25


def keep_asking(url, token, stop, results):
    """Guarded calls back to back, from a process of their own. A refusal ends it with no result."""
    breaker, seconds = Breaker("bystander", url=url, token=token), []
    while not stop.is_set():
        start = time.perf_counter()
        with breaker.action("work", cost="0.01"):
            seconds.append(time.perf_counter() - start)
    results.put(seconds)


async def task_in_flight(fleet, number, ready):
    """An agent in the middle of a guarded call. Returns when the call was cancelled."""
    breaker = Breaker(f"agent-{number}", url=fleet.server.url, token=fleet.token, patience=60)
    try:
        async with breaker.run(), breaker.action("work"):
            try:
                ready.release()
                await asyncio.Event().wait()
            finally:
                cancelled_at = time.perf_counter()
    except Stopped as stop:
        if stop.reason != "killed":
            raise
    return cancelled_at


async def own_long_poll(fleet, number, ready):
    """What an agent with a process to itself holds open. Returns when the kill was read."""
    query = f"version={fleet.version}&wait=25"
    reader, writer = await asyncio.open_connection("127.0.0.1", fleet.server.port)
    head = f"Host: 127.0.0.1\r\nAuthorization: Bearer {fleet.token}\r\n\r\n"
    writer.write(f"GET /api/v1/status?{query} HTTP/1.1\r\n{head}".encode())
    ready.release()
    await reader.readuntil(b'"kills":["fleet"]')
    read_at = time.perf_counter()
    await fleet.everyone_told.wait()  # Closing a socket would take time from those still to be read.
    writer.close()
    return read_at


async def one_kill(server, agent):
    gc.collect()  # The thousand dead agents of the last round are not this round's work.
    fleet, ready = server.fleet(BUDGET), asyncio.Semaphore(0)
    fleet.version, fleet.everyone_told = fleet.status(agent="").version, asyncio.Barrier(AGENTS)
    tasks = []
    for numbers in (range(first, first + STARTED_TOGETHER) for first in range(0, AGENTS, STARTED_TOGETHER)):
        tasks += [asyncio.create_task(agent(fleet, number, ready)) for number in numbers]
        for _ in numbers:
            await asyncio.wait_for(ready.acquire(), 60)
    await asyncio.sleep(1)
    sent_at = time.perf_counter()
    await asyncio.to_thread(server.admin.kill, fleet)
    moments = await asyncio.wait_for(asyncio.gather(*tasks), 60)
    assert Breaker("any", url=server.url, token=fleet.token).flush(60)
    return [moment - sent_at for moment in moments]


def measure(server, name, agent):
    spawn, other = multiprocessing.get_context("spawn"), server.fleet(BUDGET)
    stop, results = spawn.Event(), spawn.Queue()
    spawn.Process(target=keep_asking, args=[server.url, other.token, stop, results], daemon=True).start()
    delays = [delay for _ in range(KILLS) for delay in asyncio.run(one_kill(server, agent))]
    stop.set()
    asks = results.get(timeout=60)
    print(f"  {name}\n    kill to agent    {spread(delays)}\n    {len(asks):6,} other asks {spread(asks)}")
    return statistics.quantiles(delays, n=100)[98]


def spread(seconds):
    figures = statistics.median(seconds), statistics.quantiles(seconds, n=100)[98], max(seconds)
    return "p50 {:6.1f} ms  p99 {:6.1f} ms  max {:6.1f} ms".format(*(figure * 1000 for figure in figures))


def main():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * AGENTS), hard))
    print(f"{KILLS} kills of {AGENTS:,} agents each, from before the request (SQLite, one worker, loopback)")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        worst = max(
            measure(server, "Tasks in one process, until each is cancelled", task_in_flight),
            measure(server, "A long poll each, until its answer is read", own_long_poll),
        )
    verdict = "met" if worst < TARGET_SECONDS else "MISSED"
    print(f"  The target, p99 under {TARGET_SECONDS * 1000:.0f} ms, is {verdict}.")


if __name__ == "__main__":
    main()
