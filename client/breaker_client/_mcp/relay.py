"""Passes lines between an MCP client and its server, and makes each tool call an action."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from breaker_client._action import Action
from breaker_client._errors import BreakerError, Refusal, with_link
from breaker_client._mcp import messages
from breaker_client._mcp.messages import Cancellation, Id, Malformed, Message, ToolCall

MOST_OPEN_CALLS = 1_000
REMEMBERED_KILLED_CALLS = 10_000

Write = Callable[[bytes], Awaitable[None]]


@dataclass
class OpenCall:
    call: ToolCall
    line: bytes
    sent: bool = False
    response: asyncio.Future[tuple[Message, bytes]] = field(default_factory=asyncio.Future)
    task: asyncio.Task[None] = field(init=False)


class Relay:
    def __init__(self, begin: Callable[[ToolCall], Action], to_client: Write, to_server: Write) -> None:
        self._begin = begin
        self._to_client = to_client
        self._to_server = to_server
        self._open: dict[Id, OpenCall] = {}
        self._killed: dict[Id, None] = {}  # already answered, so the server's late answer is dropped

    async def from_client(self, line: bytes) -> None:
        try:
            message = messages.read_client_line(line)
        except Malformed as malformed:
            return await self._to_client(messages.encode(malformed.answer))
        # In valid JSON a carriage return is only white space, but some servers would end the line there.
        line = line.replace(b"\r", b"").rstrip() + b"\n"
        if isinstance(message, ToolCall):
            return await self._open_call(OpenCall(message, line))
        if isinstance(message, Cancellation) and (cancelled := self._open.get(message.id)):
            cancelled.task.cancel()
        return await self._to_server(line)

    async def from_server(self, line: bytes) -> None:
        response = messages.read_response(line) if self._open or self._killed else None
        if response is None:
            await self._to_client(line)
        elif response["id"] in self._killed:
            del self._killed[response["id"]]
        elif (waiting := self._open.get(response["id"])) and waiting.sent and not waiting.response.done():
            waiting.response.set_result((response, line))
            await asyncio.wait([waiting.task])  # which keeps the server's lines in order
        else:
            await self._to_client(line)

    def client_left(self) -> None:
        """A call that is still waiting for its permit must not run for nobody."""
        for waiting in self._open.values():
            if not waiting.sent:
                waiting.task.cancel()

    async def server_left(self, why: str) -> None:
        for waiting in list(self._open.values()):
            answer = messages.error(waiting.call.id, messages.INTERNAL_ERROR, why)
            if waiting.sent:
                await self.from_server(messages.encode(answer))
            elif waiting.task.cancel():
                await self._to_client(messages.encode(answer))
                await asyncio.wait([waiting.task])

    async def _open_call(self, opened: OpenCall) -> None:
        call_id = opened.call.id
        if call_id in self._open or call_id in self._killed:
            answer = messages.error(call_id, messages.INVALID_REQUEST, "This id was used for another call.")
        elif len(self._open) >= MOST_OPEN_CALLS:
            answer = messages.refusal(call_id, f"{MOST_OPEN_CALLS:,} calls are still open. Wait for them.")
        else:
            self._open[call_id] = opened
            opened.task = asyncio.create_task(self._answer(opened))
            opened.task.add_done_callback(lambda _: self._open.pop(call_id))
            return
        await self._to_client(messages.encode(answer))

    async def _answer(self, opened: OpenCall) -> None:
        try:
            line = await self._run(opened)
        except Refusal as refusal:
            await self._refuse(opened, with_link(refusal))
        except BreakerError as error:
            await self._refuse(opened, str(error))
        else:
            await self._to_client(line)

    async def _run(self, opened: OpenCall) -> bytes:
        async with self._begin(opened.call) as action:
            opened.sent = True
            action.tokens = 0  # With no figure, a cancelled call would count nothing, though it may have run.
            await self._to_server(opened.line)
            response, line = await opened.response
            _note_ending(action, response)
        return line

    async def _refuse(self, opened: OpenCall, why: str) -> None:
        call_id = opened.call.id
        if opened.sent:
            self._killed[call_id] = None
            if len(self._killed) > REMEMBERED_KILLED_CALLS:
                del self._killed[next(iter(self._killed))]
        writes = [self._to_client(messages.encode(messages.refusal(call_id, why)))]
        if opened.sent:
            writes.append(self._to_server(messages.encode(messages.cancellation(call_id, why))))
        await asyncio.gather(*writes)  # together, since either side may have stopped reading


def _note_ending(action: Action, response: Message) -> None:
    result = response.get("result")
    if not isinstance(result, dict):
        action.error = response.get("error") or "The server answered without a result."
    elif result.get("resultType") == "input_required":
        # The same call comes back with the input, and only that one counts.
        action.outcome, action.tokens = "cancelled", None
    elif result.get("isError") is True:
        action.error = messages.content_of(result) or "The tool failed."
    else:
        action.result = messages.content_of(result)
