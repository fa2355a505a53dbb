"""Two agents that each think the task is the other's."""

import asyncio

from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, function_call

from breaker_client import Breaker, Stopped
from breaker_client.integrations.openai_agents import guard

set_tracing_disabled(True)


def always_passes_to(name: str) -> ScriptedModel:
    return ScriptedModel([function_call(f"transfer_to_{name}", {}, call_id=f"{name}{n}")] for n in range(100))


triage = Agent("triage", model=always_passes_to("refunds"))
refunds = Agent("refunds", model=always_passes_to("triage"), handoffs=[triage])
triage.handoffs.append(refunds)

breaker = Breaker(agent="triage")
guard(triage, breaker)


async def main() -> None:
    try:
        async with breaker.run():
            await Runner.run(triage, "I was charged twice.", max_turns=100)
    except Stopped as stop:
        print("Stopped:", stop.detail, stop.url)


asyncio.run(main())
