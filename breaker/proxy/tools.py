"""Tool calls: asked for when a model makes them, and settled when a later request carries their results.

The two requests may reach different servers, so a link stores each call's permit and run.
"""

import secrets
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from breaker.engine.commands import Ask, Links, Report
from breaker.engine.errors import Invalid
from breaker.engine.parsing.requests import parse_decoded_ask
from breaker.engine.state.actions import Call
from breaker.engine.state.links import Link
from breaker.proxy import permits
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import ToolCall, ToolResult
from breaker.proxy.formats.base import digest
from breaker.proxy.problems import UpstreamFailed
from breaker.proxy.prompt import Prompt
from breaker.proxy.results import report_of
from breaker.store.ledger import links
from breaker.store.ledger.links import Found

MAX_CALLS = 128  # in one answer


class Conversation:
    """`call` is the model call. Its run and turn are filled in here, and its tool calls take them from it."""

    def __init__(self, exchange: Exchange, call: Call) -> None:
        self.call = call
        self._exchange = exchange
        self._named_run = call.run

    async def resume(self, prompt: Prompt) -> None:
        """Finds the run that the request belongs to, and settles the calls whose results it carries."""
        call = self.call
        call.turn = prompt.turn
        results = [(self._key(result.call), result) for result in reversed(prompt.results)]
        keys = [key for key, _ in results] + ([prompt.continues] if prompt.continues else [])
        found = await self.look_up(keys) if keys else {}
        if earlier := next(filter(None, map(found.get, keys)), None):
            self.continue_from(max(reversed(earlier), key=lambda one: (one.turn == call.turn, one.unsettled)))
        if call.run is None and (first := prompt.first_call):
            call.run = _run_named_after(first, prompt.opening)
        if due := self._unsettled(results, found):
            await permits.report(self._exchange, await self._exchange.compute(len(prompt.raw), _reports, due))

    def continue_from(self, link: Found) -> None:
        self.call.run = self.call.run or link.run
        self.call.turn = self.call.turn or link.turn

    async def look_up(self, keys: list[str]) -> Mapping[str, list[Found]]:
        caller = self._exchange.caller
        read = partial(links.read, caller.fleet_id, keys, caller.pinned_agent)
        return await self._exchange.services.reader.run(read)

    async def admit(self, calls: list[ToolCall], size: int) -> None:
        """Raises a `Problem` unless every call of an answer of `size` bytes gets a permit."""
        exchange, call = self._exchange, self.call
        if call.run is None:
            call.run = _run_named_after(calls[0], secrets.token_hex())
        if not exchange.route.asks_for_tools:
            return
        if len(calls) > MAX_CALLS:
            raise UpstreamFailed(f"made more than {MAX_CALLS} tool calls in one answer")
        await permits.ask(exchange, await exchange.compute(size, self._asks, calls))

    async def link(self, keys: list[str], action: str) -> None:
        """Lets later requests find the action, and this run, by any of the keys."""
        call = self.call
        command = Links(keys, Link(action, call.agent, call.run, call.turn))
        await self._exchange.services.committer.submit(self._exchange.caller, command)

    def _key(self, call: ToolCall) -> str:
        """An id such as "call_0" is shared by many conversations, so it takes more to tell calls apart."""
        if call.has_unique_id:
            return call.id
        return digest(self.call.agent, self._named_run, call.signature())

    def _asks(self, calls: list[ToolCall]) -> list[Ask]:
        model_call, asks = self.call, []
        for one in calls:
            try:
                ask = parse_decoded_ask({"agent": model_call.agent, "action": one.name, "args": one.args()})
            except Invalid as error:
                raise UpstreamFailed(f"made a tool call that cannot be judged ({error.detail})") from None
            ask.call = replace(ask.call, run=model_call.run, turn=model_call.turn, labels=model_call.labels)
            ask.links, ask.report_optional = (self._key(one),), True
            asks.append(ask)
        return asks

    def _unsettled(
        self, results: list[tuple[str, ToolResult]], found: Mapping[str, list[Found]]
    ) -> dict[str, ToolResult]:
        """By permit, oldest first. Where calls share a key, the newest result takes the newest permit."""
        due: dict[str, ToolResult] = {}
        for key, result in results:
            for link in reversed(found.get(key, ())):
                ours = result.call.has_unique_id or link.run == self.call.run
                if ours and link.unsettled and link.action not in due:
                    due[link.action] = result
                    break
        return dict(reversed(due.items()))


def _reports(due: Mapping[str, ToolResult]) -> list[Report]:
    return [report_of(permit, result) for permit, result in due.items()]


def _run_named_after(first: ToolCall, distinction: str) -> str:
    return "run-" + (digest(first.id) if first.has_unique_id else digest(first.signature(), distinction))[:16]
