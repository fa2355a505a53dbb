"""What real instrumentations exported while they watched one agent. capture/README.md says how."""

from decimal import Decimal
from pathlib import Path

import pytest

from tests.client.helpers import history
from tests.otlp.capture.capture import SCENARIOS, SEARCHES
from tests.otlp.helpers import GZIP, JSON, PROTOBUF, send

EXPORTS = Path(__file__).parent / "exports"
PRICES = '{"*": {input: 10, cached: 1, output: 100}}'
COST = Decimal(600 * 10 + 400 * 1 + 100 * 100) / 10**6  # of each of the fake model's answers
WITH_TOOLS = [name for name in SCENARIOS if not name.startswith(("openai", "anthropic"))]


def replay(server, scenario, *rules):
    fleet = server.fleet("name: budget, signal: spend, limit: 5", *rules, prices=PRICES)
    path, headers = (f"{scenario}.json.gz", JSON) if "vercel" in scenario else (f"{scenario}.pb.gz", PROTOBUF)
    for _ in range(2):  # as after a time-out
        assert send(fleet, (EXPORTS / path).read_bytes(), headers | GZIP).expect(200).text in ("", "{}")
    return fleet


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_model_call_is_booked_once_with_its_cached_tokens(server, scenario):
    calls = [one for one in history(replay(server, scenario)) if one["kind"] == "model"]

    model = "claude-sonnet-4-5" if "anthropic" in scenario else "gpt-4o"
    booked = [(one["model"], Decimal(one["cost"]), int(one["tokens"])) for one in calls]
    assert booked == [(model, COST, 1100)] * (SEARCHES + 1)


@pytest.mark.parametrize("scenario", WITH_TOOLS)
def test_a_repeated_tool_call_looks_repeated_and_shares_its_run(server, scenario):
    actions = history(replay(server, scenario))

    first, second = [one for one in actions if one["kind"] == "tool"]
    assert (first["action"], first["outcome"]) == ("search", "ok")
    assert "kettles" in str(first["args"]) and "The shop is closed." in str(first["result"])
    assert (first["args"], first["result"]) == (second["args"], second["result"])
    assert len({(one["agent"], one["run"]) for one in actions}) == 1
