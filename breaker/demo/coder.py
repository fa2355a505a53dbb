"""A simulated coding agent that knows nothing of Breaker: its base URL points at the proxy."""

import itertools
import time
from http import HTTPStatus
from typing import Any, NoReturn

from breaker.demo.steps import SONNET
from breaker.demo.worker import RELAPSE_SECONDS, Link

FLEET, UPSTREAM = "coding", "coder"

RESULTS = {
    "read_file": "def total(cart):\n    total = sum(line.price for line in cart)\n    return round(total)",
    "edit_file": "Edited shop/checkout.py.",
    "bash": "14 passed",
}
FAILURE = "Exit code 1\nOperationalError: could not connect to the test database"


class Coder:
    def __init__(self, link: Link, step_seconds: float = 1) -> None:
        self.link, self.step_seconds = link, step_seconds

    def work(self) -> NoReturn:
        breaks_at, issues = time.monotonic(), itertools.count(412)
        while True:
            is_broken = time.monotonic() >= breaks_at
            self.fix(next(issues), is_broken=is_broken)
            if is_broken:
                breaks_at = time.monotonic() + RELAPSE_SECONDS
            time.sleep(20 * self.step_seconds)

    def fix(self, issue: int, *, is_broken: bool) -> None:
        """One run. While stopped, it tries again now and then. Whoever resumes it has mended the tests."""
        messages: list[dict[str, Any]] = [{"role": "user", "content": f"Fix the rounding bug in #{issue}."}]
        while True:
            request = {"model": SONNET, "messages": messages}
            status, answer = self.link.request(f"/proxy/{UPSTREAM}/chat/completions", request)
            if status != HTTPStatus.OK:
                is_broken = False
                time.sleep(3 * self.step_seconds)
                continue
            messages.append(answer["choices"][0]["message"])
            if "tool_calls" not in messages[-1]:
                return
            time.sleep(self.step_seconds)
            for call in messages[-1]["tool_calls"]:
                name = call["function"]["name"]
                result = FAILURE if is_broken and name == "bash" else RESULTS[name]
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
