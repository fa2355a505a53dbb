"""The rule editor's forms, without a browser."""

import pytest
from msgspec.structs import replace

from breaker.engine.commands import SYSTEM
from breaker.engine.parsing import parse_policy
from breaker.engine.policy.file.parser import starter_text
from breaker.engine.policy.recipes import RECIPES
from breaker.store import fleets
from tests.support import policy

BUDGET = "name: budget, signal: spend, limit: 5, window: day"


@pytest.fixture
def admin(client_as):
    return client_as("admin")


def submit(client, path, between=lambda: None, **changes):
    """Open a form, change some of its inputs and send it."""
    page = client.get(f"/policy/rules/{path}&fleet=shop")
    values = {one.name: one.value() for one in page.context["form"] if one.value()}
    between()
    return client.post(
        f"/policy/rules/{path}&fleet=shop", values | {"based_on": page.context["version"]} | changes
    )


def test_a_rule_that_is_sent_as_it_was_shown_is_unchanged(admin):
    fleets.save("shop", starter_text(), SYSTEM)

    for rule in parse_policy(starter_text()).rules:
        assert "This is how the rule stands already" in submit(admin, f"change/?rule={rule.name}").text, rule


@pytest.mark.parametrize("key", RECIPES)
def test_a_recipe_works_as_it_is_offered(admin, key):
    fleets.save("shop", starter_text(), SYSTEM)

    added = submit(admin, f"add/?recipe={key}").context["draft"].policy.rules[-1]

    (recipe,) = parse_policy(f"rules: [{RECIPES[key].rule}]").rules
    assert replace(added, line=0) == replace(recipe, line=0)


@pytest.mark.parametrize(
    ("changes", "field", "says"),
    [
        ({"limit": "lots"}, "limit", "lots"),
        ({"window": "300"}, "window", "30s"),
        ({"per": "labels.KEY"}, "per_name", "required"),
        ({"match-hours": "noonish"}, "match-hours", "noonish"),
        ({"name": "Other"}, "name", "already a rule named"),
    ],
)
def test_a_mistake_is_shown_at_its_input(admin, changes, field, says):
    fleets.save("shop", policy(BUDGET, "name: other, signal: errors, limit: 1"), SYSTEM)

    response = submit(admin, "change/?rule=budget", **changes)

    assert response.status_code == 400 and says in response.context["form"].errors[field][0]


def test_a_form_keeps_what_a_colleague_changed_meanwhile(admin):
    fleets.save("shop", policy(BUDGET), SYSTEM)
    theirs = policy(BUDGET.replace("day", "month"))

    response = submit(admin, "change/?rule=budget", lambda: fleets.save("shop", theirs, SYSTEM), limit="7")

    assert response.context["draft"].text == theirs.replace("5", "7")


def test_a_new_signal_drops_the_options_of_the_old_one(admin):
    fleets.save("shop", policy("name: a, signal: error_rate, limit: 50%, min_actions: 20"), SYSTEM)

    response = submit(admin, "change/?rule=a", signal="actions", limit="9")

    assert response.context["draft"].text == policy("name: a, signal: actions, limit: 9")


def test_the_json_schema_is_served_to_anyone(client, db):
    assert client.get("/api/policy.schema.json").json()["title"] == "Breaker policy"


def test_a_recipe_that_is_added_twice_asks_for_another_name(admin):
    fleets.save("shop", f"rules: [{RECIPES['customer-budget'].rule}]", SYSTEM)

    assert (
        "Choose another name"
        in submit(admin, "add/?recipe=customer-budget").context["form"].errors["name"][0]
    )


def test_the_review_says_in_words_where_an_amount_is_read(admin):
    fleets.save("shop", policy(BUDGET), SYSTEM)

    rule, tools = submit(admin, "add/?recipe=large-refunds").context["in_words"]

    assert rule.after.endswith("until a person approves; every such ask must state amounts.refund.")
    assert tools == ("tools", "", 'For refund, the amount "refund" is read from the argument amount.')
