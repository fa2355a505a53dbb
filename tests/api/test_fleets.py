import pytest

from breaker.engine.parsing import starter_text
from tests.support import policy

STRICT = policy("name: budget, signal: spend, limit: 1", mode="observe")


def test_a_new_fleet_gets_the_starter_and_keeps_every_version(api):
    created = api.put("fleets/Support.EU").expect(201)
    assert (created.name, created.policy, created.version) == ("support.eu", starter_text(), 1)

    as_saved = "\ufeff" + STRICT.replace("\n", "\r\n")
    changed = api.put("fleets/support.eu", {"policy": as_saved, "reason": "tuning"}).expect(200)
    assert (changed.policy, changed.version, changed.mode) == (STRICT, 2, "observe")
    for same in ({}, {"policy": STRICT}):
        assert api.put("fleets/support.eu", same).expect(200).json == changed.json
    assert api.get("fleets/support.eu").json == changed.json
    assert api.column("reason", "fleets/support.eu/versions") == ["tuning", ""]
    assert api.get("fleets/support.eu/versions/1").policy == starter_text()
    api.get("fleets/support.eu/versions/3").expect(404)


@pytest.mark.parametrize(
    "text", [STRICT.replace("spend", "spent"), "", "# \x00", "# \ud800", {"rules": []}], ids=range(5)
)
def test_a_wrong_policy_changes_nothing(api, shop, text):
    for name in ("shop", "new"):
        assert api.put(f"fleets/{name}", {"policy": text}).expect(400).field == "policy"
    assert [(row["name"], row["version"]) for row in api.get("fleets").results] == [("shop", 1)]


def test_a_mistake_comes_with_its_line(api):
    [problem] = api.put("fleets/new", {"policy": STRICT.replace("spend", "spent")}).problems
    assert problem["line"] == 3 and '"spent"' in problem["message"]


def test_an_edit_of_an_old_version_overwrites_nothing(api, shop):
    api.put("fleets/shop", {"policy": STRICT, "based_on": 1}).expect(200)
    assert api.put("fleets/shop", {"policy": "rules: []", "based_on": 1}).expect(409).code == "stale"


def test_a_fleet_needs_a_plain_name(api):
    assert api.put("fleets/two%20words").expect(400).field == "fleet"
