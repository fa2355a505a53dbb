import inspect

from pydantic_ai import Agent, ModelResponse, ModelRetry, RequestUsage, TextPart, Tool, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models.function import FunctionModel

from breaker_client.integrations.pydantic_ai import BreakerCapability
from tests.client.scripted import USAGE


class RetryEverything(AbstractCapability):
    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        try:
            return await handler(args)
        except Exception as error:
            raise ModelRetry(str(error)) from error


def agent(breaker, script, log, *, forgiving=True, **tools):
    turns = iter(script)

    def respond(messages, info):
        log.append("model")
        turn = next(turns)
        parts = [TextPart(turn)] if isinstance(turn, str) else [ToolCallPart(name, {}) for name in turn]
        counts = {"input_tokens": USAGE["input"], "output_tokens": USAGE["output"]}
        return ModelResponse(parts, usage=RequestUsage(cache_read_tokens=USAGE["cached"], **counts))

    async def stream(messages, info):
        yield respond(messages, info).text

    def tool(name, function):
        async def call():
            log.append(name)
            result = function()
            return await result if inspect.isawaitable(result) else result

        return Tool(call, name=name)

    ours = BreakerCapability(breaker, handoffs={"delegate": "helper"})
    return Agent(
        FunctionModel(respond, stream_function=stream, model_name="scripted"),
        tools=[tool(*pair) for pair in tools.items()],
        capabilities=[RetryEverything(), ours] if forgiving else [ours],
        retries=5,
    )
