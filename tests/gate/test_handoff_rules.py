"""The rules for hand-offs that docs/loops.md shows."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "loops.md"


@pytest.fixture
def documented(server):
    def documented(rule):
        blocks = re.findall(r"```yaml\n(.*?)```", DOCS.read_text(), re.DOTALL)
        return server.fleet(text=next(block for block in blocks if f"name: {rule}," in block))

    return documented


def hand(fleet, source, target, run="r"):
    return fleet.ask(source, "handoff", kind="handoff", target=target, run=run)


def test_only_declared_edges_may_be_taken_and_a_refusal_opens_nothing(documented):
    fleet = documented("triage-edges")

    assert hand(fleet, "triage", "payroll").expect(403).rule == "triage-edges"
    assert hand(fleet, "billing", "support").expect(403).rule == "specialist-edges"
    assert hand(fleet, "stranger", "triage").expect(403).rule == "no-other-edges"
    hand(fleet, "triage", "billing").expect(200)
    hand(fleet, "billing", "triage").expect(200)
    fleet.ask("stranger", target="payroll").expect(200)
    assert fleet.list("trips") == []


def test_helpers_share_their_runs_hand_off_budget(documented):
    fleet = documented("hand-offs")

    statuses = [hand(fleet, f"helper-{n}", f"helper-{n + 1}").status for n in range(31)]

    assert statuses == [200] * 30 + [423]
    assert fleet.ask("helper-3", run="r").expect(423).rule == "hand-offs"
    hand(fleet, "helper-0", "helper-1", run="another").expect(200)
