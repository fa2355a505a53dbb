"""The MCP SDK's client and server, with the proxy or `breaker-mcp` between them, in both protocols."""

import asyncio
import sys
from contextlib import ExitStack, asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.client.helpers import history, run
from tests.support import eventually, mcp_shop
from tests.support.processes import BIN

TOOLS = '{"*refund": {amounts: {refund: amount}, labels: {customer: customer}}}'
RULES = (
    "name: big-refund, signal: amounts.refund, limit: 500, window: action, effect: cap",
    "name: refunds, signal: amounts.refund, limit: 10000, window: 1h",
    "name: review, signal: amounts.refund, limit: 100, window: action, effect: hold",
)


class Shop:
    """The server on one route, and a fleet that governs it."""

    def __init__(self, fleet, journal, route, protocol):
        self.fleet, self.journal, self.route, self.protocol = fleet, journal, route, protocol
        journal.touch()

    def did(self):
        return self.journal.read_text().splitlines()

    @asynccontextmanager
    async def client(self):
        url, token = self.fleet.server.url, self.fleet.token
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
            if self.route == "proxy":
                transport = streamable_http_client(f"{url}/proxy/shop", http_client=http)
            else:
                transport = mcp.StdioServerParameters(
                    command=str(BIN / "breaker-mcp"),
                    args=["--name", "shop", "--", sys.executable, mcp_shop.__file__, str(self.journal)],
                    env={"BREAKER_URL": url, "BREAKER_TOKEN": token, "PYTHONSAFEPATH": "1"},
                )
            async with mcp.Client(transport, mode="legacy" if self.protocol == "2025" else "auto") as client:
                assert client.protocol_version.startswith(self.protocol)
                yield client


@pytest.fixture(params=["proxy-2025", "proxy-2026", "stdio-2025", "stdio-2026"])
def shop(request, server, tmp_path):
    shop = Shop(server.fleet(*RULES, tools=TOOLS), tmp_path / "journal", *request.param.split("-"))
    with ExitStack() as stack:
        if shop.route == "proxy":
            url = stack.enter_context(mcp_shop.served(mcp_shop.shop(shop.journal).streamable_http_app()))
            upstream = {"api": "mcp", "url": url, "key": "made-up-provider-key"}
            server.admin.put(f"fleets/{shop.fleet.name}/upstreams/shop", upstream).expect(201)
        yield shop


def said(result):
    return result.is_error, result.content[0].text


async def until(condition):
    return await asyncio.to_thread(eventually, condition)


def test_calls_are_judged_by_their_arguments_and_a_kill_cancels_one_under_way(shop, operator):
    fleet = shop.fleet

    async def calls():
        async with shop.client() as client:
            assert "refund" in [tool.name for tool in (await client.list_tools()).tools]
            assert said(await client.call_tool("refund", {"amount": 5.5})) == (False, "Refunded 5.5 to acme.")
            for amount, why in ((9000, "big-refund"), ("lots", "amount")):
                refused, text = said(await client.call_tool("refund", {"amount": amount}))
                assert refused and why in text and fleet.server.url in text
            assert (await client.call_tool("look_up", {"order": 1})).is_error

            slow = asyncio.create_task(client.call_tool("slow_refund", {"amount": 20, "customer": "globex"}))
            await until(lambda: "began" in shop.did())
            operator.kill(fleet, reason="a drill")
            for refused, text in (said(await slow), said(await client.call_tool("refund", {"amount": 1}))):
                assert refused and "kill" in text
            await until(lambda: "cancelled" in shop.did())

    run(calls())

    assert shop.did() == ["refunded 5.5", "began", "cancelled"]
    assert history(fleet, None, "action", "target", "outcome") == [
        ("refund", "shop", "ok"),
        ("look_up", "shop", "error"),
        ("slow_refund", "shop", "cancelled"),
    ]
    assert history(fleet)[-1]["labels"] == {"customer": "globex"}
    assert fleet.used("refunds", "agent:shop") == 25.5  # The cancelled one may have gone through.


def test_a_held_call_runs_once_approved_and_never_if_denied_or_given_up(shop, operator):
    async def held(client, amount):
        call = asyncio.create_task(client.call_tool("refund", {"amount": amount}))
        [hold] = await until(lambda: shop.fleet.list("holds", state="waiting"))
        return call, f"holds/{hold['id']}"

    async def calls():
        async with shop.client() as client:
            call, hold = await held(client, 200)
            assert not (await client.call_tool("refund", {"amount": 1})).is_error
            operator.post(f"{hold}/approve", {"reason": "checked"}).expect(200)
            assert not (await call).is_error

            call, hold = await held(client, 300)
            operator.post(f"{hold}/deny", {"reason": "Not this customer."}).expect(200)
            refused, text = said(await call)
            assert refused and "Not this customer." in text

            call, hold = await held(client, 400)
            call.cancel()
            await asyncio.wait([call])
            await client.call_tool("refund", {"amount": 2})  # by when the cancellation has arrived
            operator.post(f"{hold}/approve", {"reason": "too late"}).expect(200)
            await asyncio.sleep(0.5)
            await client.call_tool("refund", {"amount": 3})

    run(calls())

    assert [float(line.split()[1]) for line in shop.did()] == [1, 200, 2, 3]
