"""The simulated agents of each fleet, and when each goes wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import TypeAlias

from breaker.demo import tasks
from breaker.demo.steps import Step

Task: TypeAlias = Callable[[Random], Iterator[Step]]


@dataclass(frozen=True)
class Part:
    agent: str
    runs: str  # what its runs are called
    task: Task
    rest_seconds: float  # between runs
    runaway: Task | None = None
    calm_seconds: float = 0  # before it first runs away
    resumes_to_cure: int = 1  # with 2, the first probe fails
    workers: int = 1


FLEETS = {
    "support": (
        Part("triage", "ticket", tasks.triage, 4),
        Part("refunds", "return", tasks.refund, 25),
        Part("billing-sync", "invoice", tasks.sync_invoice, 3, tasks.retry_for_ever, resumes_to_cure=2),
        Part("payables", "bill", tasks.check_bill, 30, tasks.pay_by_wire),
        Part("outreach", "campaign", tasks.send_reminder, 14, tasks.flood, calm_seconds=1, workers=4),
    ),
    "research": (
        Part("summarizer", "paper", tasks.summarize, 5),
        Part("market-analyst", "report", tasks.analyse, 6, tasks.burn_budget),
        Part("planner", "plan", tasks.plan, 8, tasks.ping_pong, calm_seconds=5),
    ),
}
