"""An agent written for the client of release 1.0. It prints what it meets, a line for each step."""

import asyncio
import sys

import breaker_client
from breaker_client import Breaker, Capped, Rejected, Stopped

assert breaker_client.__file__.startswith(sys.argv[1]), breaker_client.__file__
breaker = Breaker(agent="billing", labels={"customer": "acme"})


@breaker.guard(target="stripe", estimate=lambda call: {"amounts": {"refund": call["amount"]}})
def refund(amount):
    return {"refunded": amount}


def chat():
    with breaker.action("chat", kind="model", target="m-1", cost=1) as action:
        action.usage = {"prompt_tokens": 100, "completion_tokens": 20}
    return "answered"


def hand_off():
    with breaker.handoff("refunds", {"ticket": 812}):
        raise Rejected("The ticket names no order.")


def fail():
    with breaker.run("failing"):
        for _ in range(5):
            with breaker.action("lookup") as action:
                action.result = {"error": "502"}


async def work_until_killed():
    async with breaker.run("long"), breaker.action("sleep"):
        await asyncio.sleep(60)


def attempt(step, *arguments):
    try:
        print(step(*arguments))
    except (Stopped, Capped) as refusal:
        print("Capped" if isinstance(refusal, Capped) else refusal.reason, refusal.rule)
    except Rejected:
        print("Rejected")


attempt(refund, 17)
attempt(refund, 900)
attempt(chat)
attempt(hand_off)
attempt(fail)
breaker.anomaly("off-topic", "asked for the payroll table")
attempt(asyncio.run, work_until_killed())
print(breaker.flush(30), breaker.dropped_reports)
