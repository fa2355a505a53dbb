"""A model call, from its permit to its report. It knows no provider: `formats` has a module for each."""

from breaker.engine.commands import Ask, Figures, Report
from breaker.engine.errors import BreakerError
from breaker.engine.notes import note_for_model
from breaker.proxy import background, identity, permits
from breaker.proxy.billing import Bill, estimate
from breaker.proxy.delivery import Delivery
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import Endpoint
from breaker.proxy.problems import ClientGone, Problem, UpstreamFailed
from breaker.proxy.prompt import Prompt
from breaker.proxy.tools import Conversation, admitted_key

MODEL_TTL_SECONDS = 900


async def relay(exchange: Exchange, endpoint: Endpoint) -> None:
    call = await ModelCall.permitted(exchange, endpoint)
    await call.make()
    await call.deliver()


class ModelCall:
    def __init__(
        self, exchange: Exchange, conversation: Conversation, bill: Bill, delivery: Delivery, body: bytes
    ) -> None:
        self._exchange = exchange
        self._conversation = conversation
        self._bill = bill
        self._delivery = delivery
        self._body = body

    @classmethod
    async def permitted(cls, exchange: Exchange, endpoint: Endpoint) -> "ModelCall":
        """Reads the request, settles the tool results in it, and gets its permit."""
        wire_format, raw = endpoint.format, await exchange.read_body()
        prompt = await exchange.compute(len(raw), Prompt, wire_format, raw, endpoint.model)
        answer = wire_format.answer(prompt.body)
        if wire_format.streams(prompt.body, exchange.request.query):
            exchange.reply.ping = answer.ping

        call = identity.call_of(exchange, wire_format.action, "model", prompt.model)
        call.args, call.attempt = prompt.digest, identity.attempt_of(exchange)
        conversation = Conversation(exchange, call)
        await conversation.resume(prompt)
        ask = Ask(
            call=call,
            figures=Figures(usage=estimate(prompt.model, prompt.input_tokens, prompt.output_tokens)),
            ttl_seconds=background.TTL_SECONDS if answer.in_background else MODEL_TTL_SECONDS,
            report_optional=answer.in_background,
        )
        granted = await permits.ask(exchange, [ask])

        (permit,) = granted.items
        exchange.reply.action = permit.id
        bill = Bill(permit.id, prompt.model, prompt.input_tokens)
        note = note_for_model(permit.warnings) if granted.tell_model else None
        try:
            await exchange.refresh_route()
            body = await exchange.compute(len(raw), prompt.for_upstream, granted.pinned, note)
        except BreakerError:
            await permits.report(exchange, [bill.for_nothing()])
            raise
        return cls(exchange, conversation, bill, Delivery(exchange, answer), body)

    async def make(self) -> None:
        """Calls the provider, and books the call however it ends."""
        exchange, watch = self._exchange, self._exchange.watch
        if watch.cause:  # It came while the call waited for its permit.
            await permits.report(exchange, [self._bill.for_nothing()])
            watch.check()
        request, self._body = exchange.open(self._body), b""
        try:
            with watch.kills(self._conversation.call.subjects().values()):
                async with watch.interruptible(), request as response:
                    await self._delivery.receive(response)
        except (Problem, ClientGone, BreakerError) as cause:
            try:
                if isinstance(cause, Problem) and cause.reason == "killed":
                    await exchange.reply.fail(cause)  # A kill waits for no commit. The permit is on disk.
            finally:
                await self._book(cause)
            raise
        await self._book(None)

    async def deliver(self) -> None:
        """Sends the rest of the answer, if all of its tool calls get permits."""
        delivery, answer = self._delivery, self._delivery.answer
        try:
            if calls := answer.calls():
                await self._conversation.admit(calls, len(delivery.rest))
        except Problem as problem:
            await self._link_answer()
            return await delivery.refuse(problem)
        await self._link_answer(admitted=bool(calls))
        return await delivery.finish()

    async def _book(self, cause: Exception | None) -> None:
        answer = self._delivery.answer
        if answer.in_background and answer.id and not answer.finished:  # It goes on without a connection.
            background.follow(self._exchange, self._conversation.call, self._bill, answer.id)
            if cause:
                await self._link_answer()
        else:
            await permits.report(self._exchange, [self._report(cause)])

    def _report(self, cause: Exception | None) -> Report:
        bill, delivery = self._bill, self._delivery
        if delivery.http_error:
            return bill.for_nothing(delivery.http_error)
        if isinstance(cause, UpstreamFailed):
            error = cause.message
            return bill.for_answer(delivery.answer, error=error) if cause.sent else bill.for_nothing(error)
        return bill.for_answer(delivery.answer, "cancelled" if cause else "ok")

    async def _link_answer(self, *, admitted: bool = False) -> None:
        """Only an answer that the provider keeps can be continued, or read again."""
        answer, conversation = self._delivery.answer, self._conversation
        if (keys := answer.link_keys()) and (admitted or answer.in_background or conversation.has_made_run):
            also = [admitted_key(answer.id)] if admitted and answer.id else []
            await conversation.link(keys + also, self._bill.permit)
