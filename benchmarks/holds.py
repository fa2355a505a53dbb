"""What 1,000 agents that wait for approval cost the other decisions of their fleet.

python -m benchmarks.holds

Each keeps a request open with `?wait=25`, and asks again when it ends, as the client does. They arrive spread
evenly, so 40 ask again each second. Their fleet takes turns with one that has no holds, on one server.
"""

import asyncio
import json
import multiprocessing
import resource
import statistics
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import load
from benchmarks.usage import Worker
from tests.support import Server, concurrently
from tests.support.services import Postgres

AGENTS, WAIT_SECONDS = 1000, 25
ROUNDS, SECONDS = 5, 3
TARGET = 0.1
RULE = "  - {name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold}\n"


def wire(number):
    """Its target is one that the load's policy allows."""
    return {"agent": f"waiter-{number}", "action": "wire", "target": "service-bank", "args": {"to": number}}


async def keep_waiting(port, token, number, connected):
    """Its first wait is a part of the usual one, which spreads the agents out."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    body = json.dumps(wire(number))
    for wait_seconds in (0, WAIT_SECONDS * (number + 1) / AGENTS, WAIT_SECONDS, WAIT_SECONDS):
        head = f"POST /api/v1/permits?wait={wait_seconds:.3f} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        head += f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write((head + body).encode())
        assert b'"held"' in await reader.readuntil(b"}")
        if not wait_seconds:
            await connected.wait()


def run_agents(port, token, ready):
    async def main():
        connected = asyncio.Barrier(AGENTS + 1)
        agents = asyncio.gather(*(keep_waiting(port, token, one, connected) for one in range(AGENTS)))
        await connected.wait()
        await asyncio.sleep(1)
        await asyncio.to_thread(ready.set)
        await agents

    asyncio.run(main())


@contextmanager
def waiting(fleet):
    ready = multiprocessing.Event()
    agents = multiprocessing.Process(target=run_agents, args=(fleet.server.port, fleet.token, ready))
    agents.start()
    try:
        assert ready.wait(60), "the agents could not all start waiting"
        yield
        assert agents.is_alive(), "an agent got another answer than `held`"
    finally:
        agents.kill()
        agents.join()


def one_round(fleet, worker):
    """Requests a second, and requests for each second of the server's CPU, which others disturb less."""
    before = worker.cpu_seconds()
    rate = load.run(fleet, seconds=SECONDS).rate
    return rate, rate * SECONDS / (worker.cpu_seconds() - before)


def measure(name, server):
    fleet, plain = (server.fleet(text=load.POLICY + RULE) for _ in range(2))
    worker = Worker(server)
    concurrently(lambda number: fleet.ask(**wire(number)).expect(429), range(AGENTS))
    for each in (fleet, plain):
        one_round(each, worker)
    ratios = []
    for _ in range(ROUNDS):
        alone = one_round(plain, worker)
        with waiting(fleet):
            ratios.append([one / other for one, other in zip(one_round(fleet, worker), alone, strict=True)])
        fleet.ask(**wire(0)).expect(429)
    rate, by_cpu = map(statistics.median, zip(*ratios, strict=True))
    verdict = "met" if rate >= 1 - TARGET else "MISSED"
    print(
        f"  {name:<11}{rate:.2f} of the rate without them ({by_cpu:.2f} by CPU time): {verdict}", flush=True
    )


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    print(f"Decisions while {AGENTS:,} agents wait, median of {ROUNDS} rounds. The target is {1 - TARGET}.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        with Server(Path(folder, "sqlite")) as server:
            measure("SQLite", server)
        url = stack.enter_context(Postgres()).create_database()
        with Server(Path(folder, "postgresql"), BREAKER_DATABASE_URL=url) as server:
            measure("PostgreSQL", server)


if __name__ == "__main__":
    main()
