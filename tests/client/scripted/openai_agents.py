import inspect
import uuid

from agents import Agent, AgentHooks, AgentsException, Runner, Usage, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from breaker_client.integrations.openai_agents import guard
from tests.client.scripted import USAGE

__all__ = ["AgentHooks", "AgentsException", "Runner", "guard"]

set_tracing_disabled(True)


def agent(name, script, log, helpers=(), handoffs=(), **tools):
    def step(turn):
        def respond(_call):
            log.append("model")
            if isinstance(turn, Exception):
                raise turn
            usage = Usage(requests=1, input_tokens=USAGE["input"], output_tokens=USAGE["output"])
            usage.input_tokens_details.cached_tokens = USAGE["cached"]
            if isinstance(turn, str):
                return ModelStep([assistant_message(turn)], usage)
            names = [helper.name for helper in helpers]
            arguments = {tool: {"input": "Go."} if tool in names else {} for tool in turn}
            return ModelStep(
                [function_call(tool, arguments[tool], call_id=uuid.uuid4().hex) for tool in turn], usage
            )

        return ModelStep(responder=respond)

    def tool(tool_name, function):
        async def call():
            log.append(tool_name)
            result = function()
            return await result if inspect.isawaitable(result) else result

        return function_tool(call, name_override=tool_name)

    model = ScriptedModel(map(step, script))
    model.model = "scripted"
    functions = [tool(*pair) for pair in tools.items()] + [
        helper.as_tool(helper.name, "Helps") for helper in helpers
    ]
    return Agent(name, model=model, tools=functions, handoffs=list(handoffs))


def calling(tool, *calls):
    """An agent whose model makes each of these calls of one tool, given as output items, and then answers."""
    steps = [[{**call, "call_id": uuid.uuid4().hex, "id": uuid.uuid4().hex}] for call in calls]
    return Agent("bot", model=ScriptedModel([*steps, [assistant_message("Done.")]]), tools=[tool])
