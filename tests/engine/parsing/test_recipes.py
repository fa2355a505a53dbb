"""The examples in the policy reference do what their comments say."""

import json
import re
from pathlib import Path

from breaker.engine.answers import Permit
from breaker.engine.clock import SECOND
from breaker.engine.decide import decide
from breaker.engine.parsing import parse_ask, parse_policy, parse_reports, parse_time
from breaker.engine.state.rows import Rows

REFERENCE = (Path(__file__).parents[3] / "docs/reference/policy.md").read_text()


class Recipe:
    """The example that holds the named rule, in force."""

    def __init__(self, rule, at="2026-03-02T15:00:00Z"):
        [text] = [
            one for one in re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL) if f"name: {rule}" in one
        ]
        self.policy, self.rows, self.now = parse_policy(text), Rows(), parse_time(at, "at")

    def send(self, parse, **fields):
        result = decide(
            self.policy, self.rows, parse(json.dumps({"agent": "bot"} | fields).encode()), self.now
        )
        self.rows.absorb(result.writes)
        self.now = result.now + 1
        return result.answer

    def act(self, action="work", **fields):
        """None if it was allowed, otherwise the reason and the subject."""
        answer = self.send(parse_ask, action=action, **fields)
        if not isinstance(answer, Permit):
            return answer.reason, answer.subject
        self.send(parse_reports, id=answer.id)
        return None


def test_refunds():
    fleet = Recipe("big-refund")
    assert fleet.act("refund") == fleet.act("refund", amounts={"refund": 501}) == ("capped", "agent:bot")
    answers = [fleet.act("refund", amounts={"refund": 500}) for _ in range(11)]
    assert answers == [None] * 10 + [("open", "action:refund")]
    assert fleet.act("search") is None


def test_a_shared_rate_limit():
    fleet = Recipe("search-rate")
    answers = [fleet.act(agent=f"a{n}", target="search-api") for n in range(61)]
    assert answers == [None] * 60 + [("capped", "target:search-api")]
    fleet.now += 61 * SECOND
    assert fleet.act(target="search-api") is None


def test_a_bounded_task():
    fleet = Recipe("run-time")
    assert fleet.act(run="r") is None
    fleet.now += 30 * 60 * SECOND
    assert fleet.act(run="r", agent="helper") == ("open", "run:r")


def test_known_hosts():
    fleet = Recipe("strangers")
    assert fleet.act("http_get", target="API.example.com") is None
    assert fleet.act("http_get", target="badexample.com") == fleet.act("http_get") == ("capped", "agent:bot")


def test_office_hours():
    assert Recipe("off-hours", at="2026-03-02T16:59:00-05:00").act("wire_transfer") is None
    for closed in ("2026-03-02T17:00:00-05:00", "2026-03-01T12:00:00-05:00"):
        assert Recipe("off-hours", at=closed).act("wire_transfer") == ("open", "agent:bot")


def test_the_first_prompt_injection():
    fleet = Recipe("injection")
    fleet.send(parse_reports, anomaly="off-topic")
    assert fleet.act() is None
    fleet.send(parse_reports, anomaly="Prompt-Injection")
    assert fleet.act() == ("open", "agent:bot")
