import re

import pytest

from breaker.store.models import ActionRow
from tests.support.stored import StoredFleet

RUN = "/runs/detail/?name=nightly"


@pytest.fixture
def stored(db):
    return StoredFleet("name: budget, signal: spend, limit: 100")


def steps_of(response):
    """Each step's first line, without its markup."""
    rows = re.findall(r"<li>\s*<div>(.*?)<p ", response.text.partition('class="list actions"')[2], re.DOTALL)
    return [" ".join(re.sub("<[^>]+>", " ", row).split()) for row in rows]


def test_a_run_shows_its_steps_in_order_with_the_cost_of_each(client_as, stored):
    stored.report(run="nightly", action="chat", kind="model", target="gpt-4o", cost="0.25")
    stored.report(run="nightly", action="search")
    stored.report(run="other", action="elsewhere")
    stored.ask(run="nightly", action="chat", kind="model", target="gpt-4o", cost="0.5")

    assert steps_of(client_as("viewer").get(RUN)) == [
        "1. chat → gpt-4o model $0.25 OK",
        "2. search tool $0.00 OK",
        "3. chat → gpt-4o model about $0.50 In flight",
    ]


def test_a_model_without_a_price_is_pointed_out_once_and_its_costs_are_approximate(client_as, stored):
    usage = {"model": "homemade", "input_tokens": 1000, "output_tokens": 100}
    for _ in range(2):
        stored.report(run="nightly", action="chat", kind="model", usage=usage)
        stored.report(run="nightly", action="search")
    page = client_as("viewer").get(RUN)

    assert ["about $" in step for step in steps_of(page)] == [True, False, True, False]
    assert page.text.count("homemade has no known price") == 1


def test_a_long_run_is_paged_and_says_what_it_leaves_out(client_as, stored):
    stored.post(*({"agent": "bot", "run": "nightly", "action": f"step-{number}"} for number in range(1, 61)))
    client = client_as("viewer")
    first, second = client.get(RUN), client.get(f"{RUN}&page=2")

    assert "steps 1 to 50. Later ones are on the next page" in first.text
    assert [step.split()[:2] for step in steps_of(first) + steps_of(second)] == [
        [f"{number}.", f"step-{number}"] for number in range(1, 61)
    ]
    assert steps_of(client.get(f"{RUN}&order=newest"))[0].startswith("step-60 ")
    assert "no longer kept" not in first.text + second.text + client.get(f"{RUN}&page=9").text
    ActionRow.objects.exclude(name__in=["step-59", "step-60"]).delete()
    assert "58 earlier steps are no longer kept" in client.get(RUN).text
