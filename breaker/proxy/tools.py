"""Tool calls: asked for when a model makes them, and settled when a later request carries their results.

The two requests may reach different servers, so a link stores each call's permit and run.
"""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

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
from breaker.store.ledger.links import Found

MAX_CALLS = 128  # in one answer


class _Wanted(NamedTuple):
    """A result, and the keys under which its call may have been linked, surest first."""

    result: ToolResult
    keys: tuple[str, ...]

    def links(self, found: Mapping[str, list[Found]]) -> list[Found]:
        """Oldest first. The less sure keys are shared with other conversations, whose past does not count."""
        if sure := found.get(self.keys[0]):
            return sure
        waiting = ([one for one in found.get(key, ()) if one.unsettled] for key in self.keys[1:])
        return next(filter(None, waiting), [])


class Conversation:
    """`call` is the model call. Its run and turn are filled in here, and its tool calls take them from it."""

    def __init__(self, exchange: Exchange, call: Call) -> None:
        self.call = call
        self._exchange = exchange
        self._named_run = call.run
        self._place = ""  # of the answer, in its conversation
        self._opening = ""

    @property
    def has_made_run(self) -> bool:
        """Whether its run is the proxy's own, which the agent's next request will not name."""
        return self.call.run != self._named_run

    async def resume(self, prompt: Prompt) -> None:
        """Finds the run that the request belongs to, and settles the calls whose results it carries."""
        call, exchange = self.call, self._exchange
        call.turn, self._place, self._opening = prompt.turn, prompt.place, prompt.opening
        if not (prompt.results or prompt.continues or prompt.first_call):
            return
        if (key := prompt.continues) and (continued := (await exchange.read_links([key])).get(key)):
            self.continue_from(continued[-1])
        results = await self._find_calls(prompt)
        if earlier := next((some for _, some in results if some), None):
            self.continue_from(max(reversed(earlier), key=lambda one: (one.unsettled, one.turn == call.turn)))
        if call.run is None and (first := prompt.first_call):
            call.run = _run_named_after(first, prompt.opening)
        if due := self._unsettled(results):
            await permits.report(exchange, await exchange.compute(len(prompt.raw), _reports, due))

    def continue_from(self, link: Found) -> None:
        self.call.run = self.call.run or link.run
        self.call.turn = self.call.turn or link.turn

    async def admit(self, calls: list[ToolCall], size: int) -> None:
        """Raises a `Problem` unless every call of an answer of `size` bytes gets a permit."""
        exchange, call = self._exchange, self.call
        if call.run is None:
            call.run, call.opening = _run_named_after(calls[0], secrets.token_hex()), self._opening or None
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

    def _keys(self, call: ToolCall, place: str) -> tuple[str, ...]:
        """An id such as "call_0", or none, is shared by many conversations, so it takes more to find a call.

        The later keys find it after a client has trimmed the conversation, or rewritten the arguments.
        """
        if call.has_unique_id:
            return (call.id,)
        whose, signature = (self.call.agent, self._named_run), call.signature()
        if call.by_id_alone:
            return (digest(*whose, signature),)
        ways = ((signature, place), (signature,), (call.id, call.name, place))
        return tuple(digest(*whose, *way) for way in ways)

    async def _find_calls(self, prompt: Prompt) -> list[tuple[ToolResult, list[Found]]]:
        """The results that may be due, newest first, each with the links of its call.

        If the one before the last answer's is settled, the request that settled it carried all older ones.
        """
        recent = list(reversed(prompt.results))
        last_answer = recent[0][0] if recent else ""
        split = sum(place == last_answer for place, _ in recent) + 1
        results: list[tuple[ToolResult, list[Found]]] = []
        for part in filter(None, (recent[:split], recent[split:])):
            wanted = await self._exchange.compute(len(prompt.raw), self._wanted, part, last_answer)
            found = await self._exchange.read_links({key for one in wanted for key in one.keys})
            results += [(one.result, one.links(found)) for one in wanted]
            if (oldest := results[-1][1]) and not any(link.unsettled for link in oldest):
                break
        return results

    def _wanted(self, results: list[tuple[str, ToolResult]], last_answer: str) -> list[_Wanted]:
        """Only the results of the last answer with calls are searched for in every way."""
        return [
            _Wanted(result, self._keys(result.call, place)[: None if place == last_answer else 1])
            for place, result in results
        ]

    def _asks(self, calls: list[ToolCall]) -> list[Ask]:
        model_call, asks = self.call, []
        for one in calls:
            try:
                ask = parse_decoded_ask({"agent": model_call.agent, "action": one.name, "args": one.args()})
            except Invalid as error:
                raise UpstreamFailed(f"made a tool call that cannot be judged ({error.detail})") from None
            ask.call = replace(ask.call, run=model_call.run, turn=model_call.turn, labels=model_call.labels)
            ask.call.opening = model_call.opening
            ask.links, ask.report_optional = self._keys(one, self._place), True
            asks.append(ask)
        return asks

    def _unsettled(self, results: list[tuple[ToolResult, list[Found]]]) -> dict[str, ToolResult]:
        """By permit, oldest first. Where calls share a key, the newest result takes the newest permit."""
        due: dict[str, ToolResult] = {}
        for result, found in results:
            for link in reversed(found):
                ours = result.call.has_unique_id or link.run == self.call.run
                if ours and link.unsettled and link.action not in due:
                    due[link.action] = result
                    break
        return dict(reversed(due.items()))


def admitted_key(response_id: str) -> str:
    """A stored response is linked under this too, once its tool calls have had their permits."""
    return f"admitted {response_id}"


def _reports(due: Mapping[str, ToolResult]) -> list[Report]:
    return [report_of(permit, result) for permit, result in due.items()]


def _run_named_after(first: ToolCall, distinction: str) -> str:
    return "run-" + (digest(first.id) if first.has_unique_id else digest(first.signature(), distinction))[:16]
