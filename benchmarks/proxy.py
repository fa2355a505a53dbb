"""The proxy: its rate and added latency, 1,000 open streams at a kill, and long conversations. Linux only.

python -m benchmarks.proxy

It runs beside LiteLLM's proxy if BREAKER_PROXY_PEER names that one's environment.
"""

import asyncio
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import aiohttp
import httpx2
import uvloop

from benchmarks import load
from tests.support import Process, Server, free_port
from tests.support.agent import Agent
from tests.support.processes import ROOT, is_listening
from tests.support.provider import Call

STREAMS, STARTED_TOGETHER = 1_000, 50
LIMIT_MB, KILL_SECONDS = 400, 0.5
CALLS_BY_STEPS = {20: 60, 200: 30, 2_000: 10, 20_000: 5}
DIRECT, BREAKER, PEER = "Direct", "Breaker", "LiteLLM"
CONNECTIONS = {BREAKER: 64, PEER: 8}  # 8 fill the peer's core. At 64, none of its streams ends in a round.
PEER_KEY = "sk-made-up"
PEER_OFFLINE = ("LOCAL_MODEL_COST_MAP", "LOCAL_ANTHROPIC_BETA_HEADERS", "LOCAL_AUTOROUTER_PRESETS")
PEER_OFFLINE += ("LOCAL_BLOG_POSTS", "LOCAL_POLICY_TEMPLATES", "TELEMETRY_DISABLED")


def conversation(steps, *, stream):
    """Each step is a tool call and a result of a kilobyte."""
    agent = Agent(None, stream=stream, text="Do task NUMBER.")
    for number in range(steps):
        agent.ran((Call("read", {"path": f"{number}.txt"}), f'Line {number} of the "build" log.\n' * 36))
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    return json.dumps(agent.body(model="gpt-4o-mini", **usage)).encode()


def members(process):
    """The folder in /proc of each process in this one's group."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getpgid(int(folder.name)) == process.popen.pid:
                yield folder


def cpu_ms(process):
    threads = (path for folder in members(process) for path in folder.glob("task/*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e6


def megabytes(process):
    """A page that several of its processes share counts once."""
    summaries = ((folder / "smaps_rollup").read_text() for folder in members(process))
    return sum(int(text.partition("\nPss:")[2].split()[0]) for text in summaries) / 1024


def verdict(figure, limit, unit):
    return f"The target, at most {limit}{unit}, is {'met' if figure <= limit else 'MISSED'}."


def connect(server, provider_url):
    """The URL of chat completions through a new fleet, and the fleet."""
    fleet = server.fleet(text=load.POLICY.replace("service-*", "gpt-*"))
    upstream = {"api": "openai", "url": provider_url, "key": "made-up"}
    server.admin.put(f"fleets/{fleet.name}/upstreams/model", upstream).expect(201)
    return f"{server.url}/proxy/model/chat/completions", fleet


def session_of(fleet):
    headers = {"Authorization": f"Bearer {fleet.token}"}
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers)


@contextmanager
def peer(environment, provider_url, folder):
    """Serves LiteLLM from a virtual environment of its own, and gives its URL of chat completions."""
    port = free_port()
    settings = {"MASTER_KEY": PEER_KEY, "MODE": "PRODUCTION", "LOG": "ERROR"}
    settings |= dict.fromkeys(PEER_OFFLINE, "True")
    env = {f"LITELLM_{name}": value for name, value in settings.items()} | {"PROVIDER_URL": provider_url}
    command = [Path(environment, "bin/litellm").resolve(), "--config", load.HERE / "litellm.yaml"]
    command += ["--host", "127.0.0.1", "--port", port]
    with Process(command, folder / "peer.log", env=env, cwd=folder) as process:
        process.wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}/v1/chat/completions"


def calls_from_wrk(url, token, body, connections):
    result = load.finish(load.start(url, token, "chat", connections, extra=[body]))
    time.sleep(1 if connections > 1 else 0)  # for the calls that wrk left unanswered
    return result


def rates(targets, folder):
    """`targets` gives a URL and a token by name."""
    print("Calls through one worker. Breaker judges ten rules, and syncs a permit and a report to SQLite.")
    for title, steps in (("One question", 0), ("50 kB with 40 tool calls, and 100 chunks back", 40)):
        body = folder / "body.json"
        body.write_bytes(conversation(steps, stream=steps > 0))
        calls = {name: partial(calls_from_wrk, *target, body) for name, target in targets.items()}
        alone = load.in_turns({name: partial(call, 1) for name, call in calls.items()})
        together = load.in_turns(
            {name: partial(call, CONNECTIONS[name]) for name, call in calls.items() if name != DIRECT}
        )
        added = {name: alone[name].median_ms - alone[DIRECT].median_ms for name in together}
        print(f"  {title}")
        for name, result in together.items():
            print(f"    {name:8}{result.rate:7,.0f}/s, and {added[name]:5.1f} ms added to a lone call")
        if PEER in together:
            rate, latency = together[BREAKER].rate / together[PEER].rate, added[PEER] / added[BREAKER]
            print(f"    {rate:.1f}x the rate, with 1/{latency:.1f} of the added latency")


async def open_streams(server, provider_url):
    async def ended_at(response):
        assert b"kill switch" in await response.read()
        return time.perf_counter()

    url, fleet = connect(server, provider_url)
    body, endings = conversation(40, stream=True), []
    async with session_of(fleet) as session:
        for _ in range(STREAMS // STARTED_TOGETHER):
            responses = await asyncio.gather(*(session.post(url, data=body) for _ in range(STARTED_TOGETHER)))
            endings += [asyncio.create_task(ended_at(response)) for response in responses]
        await asyncio.sleep(1)
        used, cpu_before, sent_at = megabytes(server.process), cpu_ms(server.process), time.perf_counter()
        await asyncio.to_thread(server.admin.kill, fleet)
        seconds = max(await asyncio.gather(*endings)) - sent_at
    print(f"{STREAMS:,} open streams of {len(body) / 1000:.0f} kB conversations")
    print(f"  The server takes {used:.0f} MB. {verdict(used, LIMIT_MB, ' MB')}")
    print(f"  A kill ended the last after {seconds:.2f} s. {verdict(seconds, KILL_SECONDS, ' s')}")
    print(f"  Ending and booking them took {cpu_ms(server.process) - cpu_before:.0f} ms of CPU.")


async def conversation_lengths(server, provider_url):
    print("The server's CPU time for a call, by the conversation's length")
    (url, fleet), earlier = connect(server, provider_url), None
    async with session_of(fleet) as session:
        for steps, calls in CALLS_BY_STEPS.items():
            body, costs = conversation(steps, stream=False), []
            for _ in range(calls):
                before = cpu_ms(server.process)
                async with session.post(url, data=body) as response:
                    assert b'"stop"' in await response.read()
                costs.append(cpu_ms(server.process) - before)
            cost = statistics.median(costs)
            growth = f"  {cost / earlier:4.1f}x. {verdict(cost / earlier, 10, 'x')}" if earlier else ""
            print(f"  {steps:6,} tool calls, {len(body) / 1000:6,.0f} kB  {cost:6.1f} ms{growth}")
            earlier = cost


async def http_clients(provider_url):
    """Why the proxy calls its upstreams with aiohttp."""
    url, body = f"{provider_url}/chat/completions", conversation(0, stream=True)
    print("An HTTP client's CPU time for a stream of 100 chunks, at 64 connections")
    async with (
        aiohttp.ClientSession() as ours,
        httpx2.AsyncClient(limits=httpx2.Limits(), trust_env=False, timeout=60) as other,
    ):

        async def with_aiohttp():
            await (await ours.post(url, data=body)).read()

        for name, call in {"aiohttp": with_aiohttp, "httpx2": partial(other.post, url, content=body)}.items():
            before = time.process_time()
            for _ in range(10):
                await asyncio.gather(*(call() for _ in range(64)))
            print(f"  {name:8}{(time.process_time() - before) / 640 * 1000:5.2f} ms")


def main():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * STREAMS), hard))
    port = free_port()
    provider_url, stalled_url = (f"http://127.0.0.1:{port}/{way}" for way in ("prompt", "stalled"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        command = [sys.executable, "-m", "benchmarks.model_provider", port]
        provider = stack.enter_context(Process(command, folder / "provider.log", cwd=ROOT))
        server = stack.enter_context(Server(folder))
        provider.wait_until(lambda: is_listening(port))
        url, fleet = connect(server, provider_url)
        targets = {DIRECT: (f"{provider_url}/chat/completions", "made-up"), BREAKER: (url, fleet.token)}
        if environment := os.environ.get("BREAKER_PROXY_PEER"):
            targets[PEER] = (stack.enter_context(peer(environment, provider_url, folder)), PEER_KEY)
        rates(targets, folder)
        uvloop.run(open_streams(server, stalled_url))
        uvloop.run(conversation_lengths(server, provider_url))
        uvloop.run(http_clients(provider_url))


if __name__ == "__main__":
    main()
