"""The proxy: its cost for a call, by conversation length, and with 1,000 streams open at a kill. Linux only.

python -m benchmarks.proxy
"""

import asyncio
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import httpx2
import uvloop

from benchmarks import load
from benchmarks.memory import megabytes
from tests.support import Process, Server, free_port
from tests.support.agent import Agent
from tests.support.processes import ROOT, is_listening
from tests.support.provider import Call

STREAMS = 1_000
STARTED_TOGETHER = 50
LIMIT_MB, KILL_SECONDS = 400, 0.5


def conversation(steps, *, stream):
    """Each step is a tool call and a result of a kilobyte."""
    agent = Agent(None, stream=stream)
    for number in range(steps):
        agent.ran((Call("read", {"path": f"{number}.txt"}), f'Line {number} of the "build" log.\n' * 36))
    return json.dumps(agent.body(model="gpt-4o-mini")).encode()


class Bench:
    def __init__(self, server, provider_url, session):
        self.server, self.provider_url, self.session = server, provider_url, session
        self.worker = max(server.process.children(), key=megabytes)
        self.fleet = server.fleet(text=load.POLICY.replace("api-*", "gpt-*"))
        for way in ("whole", "streamed", "stalled"):
            upstream = {"api": "openai", "url": f"{provider_url}/{way}", "key": "made-up"}
            server.admin.put(f"fleets/{self.fleet.name}/upstreams/{way}", upstream).expect(201)

    async def post(self, way, body, *, direct=False):
        base = self.provider_url if direct else f"{self.server.url}/proxy"
        headers = {"Authorization": f"Bearer {self.fleet.token}"}
        return await self.session.post(f"{base}/{way}/chat/completions", data=body, headers=headers)

    async def call(self, way, body, *, direct=False):
        """The seconds that it took."""
        start = time.perf_counter()
        async with await self.post(way, body, direct=direct) as response:
            assert b'"stop"' in await response.read()
        return time.perf_counter() - start

    async def cpu_ms(self, way, body, *, connections, calls):
        """The worker's CPU time for each call."""
        before = self._cpu_seconds()
        await repeat(lambda: self.call(way, body), connections, calls)
        return (self._cpu_seconds() - before) / calls * 1000

    async def added_ms(self, way, body):
        pairs = [(await self.call(way, body), await self.call(way, body, direct=True)) for _ in range(200)]
        through, direct = map(statistics.median, zip(*pairs, strict=True))
        return (through - direct) * 1000

    def _cpu_seconds(self):
        fields = Path(f"/proc/{self.worker}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def repeat(call, connections, calls):
    async def in_turn():
        for _ in range(calls // connections):
            await call()

    await asyncio.gather(*(in_turn() for _ in range(connections)))


async def single_calls(bench):
    print("A call through the proxy: ten rules, with its permit and its report synced to SQLite")
    for name, way, steps in (
        ("One question", "whole", 0),
        ("40 tool calls, 100 chunks back", "streamed", 40),
    ):
        body = conversation(steps, stream=way == "streamed")
        await bench.cpu_ms(way, body, connections=64, calls=128)
        cpu, added = (
            await bench.cpu_ms(way, body, connections=64, calls=1920),
            await bench.added_ms(way, body),
        )
        print(f"  {name:32}{cpu:5.2f} ms of CPU at 64 connections, {added:5.2f} ms added at one")


async def conversation_lengths(bench):
    print("By the conversation's length, at one connection")
    earlier = None
    for steps, calls in ((20, 200), (200, 100), (2_000, 30), (20_000, 5)):
        body = conversation(steps, stream=False)
        cpu = await bench.cpu_ms("whole", body, connections=1, calls=calls)
        growth = f"  {cpu / earlier:4.1f}x for 10x the length" if earlier else ""
        print(f"  {steps:6,} tool calls, {len(body) / 1000:6,.0f} kB  {cpu:7.1f} ms of CPU{growth}")
        earlier = cpu


async def open_streams(bench):
    async def ended_at(response):
        assert b"kill switch" in await response.read()
        return time.perf_counter()

    body, endings = conversation(40, stream=True), []
    for _ in range(STREAMS // STARTED_TOGETHER):
        responses = await asyncio.gather(*(bench.post("stalled", body) for _ in range(STARTED_TOGETHER)))
        endings += [asyncio.create_task(ended_at(response)) for response in responses]
    await asyncio.sleep(1)
    worker = megabytes(bench.worker)
    whole = worker + megabytes(bench.server.process.popen.pid)
    sent_at = time.perf_counter()
    await asyncio.to_thread(bench.server.admin.kill, bench.fleet)
    seconds = max(await asyncio.gather(*endings)) - sent_at
    print(f"{STREAMS:,} open streams of {len(body) / 1000:.0f} kB conversations")
    print(f"  Memory: {worker:.0f} MB, {whole:.0f} MB with the parent. {verdict(whole, LIMIT_MB, 'MB')}")
    print(f"  A kill ended the last after {seconds:.2f} s. {verdict(seconds, KILL_SECONDS, 's')}")


async def http_clients(bench):
    """Why the proxy calls its upstreams with aiohttp."""
    url, body = f"{bench.provider_url}/streamed/chat/completions", conversation(0, stream=True)
    print("The HTTP client alone, for a stream of 100 chunks at 64 connections")
    async with httpx2.AsyncClient(limits=httpx2.Limits(), trust_env=False, timeout=60) as other:
        calls = {
            "aiohttp": lambda: bench.call("streamed", body, direct=True),
            "httpx2": lambda: other.post(url, content=body),
        }
        for name, call in calls.items():
            before = time.process_time()
            await repeat(call, 64, 640)
            print(f"  {name:8}{(time.process_time() - before) / 640 * 1000:5.2f} ms of CPU")


def verdict(figure, limit, unit):
    return f"The target, under {limit} {unit}, is {'met' if figure < limit else 'MISSED'}."


async def measure(server, provider_url):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        for part in (single_calls, open_streams, conversation_lengths, http_clients):
            await part(Bench(server, provider_url, session))


def main():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * STREAMS), hard))
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.model_provider", port]
    with (
        tempfile.TemporaryDirectory() as folder,
        Process(command, Path(folder, "provider.log"), cwd=ROOT) as provider,
        Server(Path(folder)) as server,
    ):
        provider.wait_until(lambda: is_listening(port))
        uvloop.run(measure(server, f"http://127.0.0.1:{port}"))


if __name__ == "__main__":
    main()
