from breaker.store.audit import background_check, verify
from breaker.store.models import AuditEntry


def test_the_log_is_filtered(api_as, shop):
    ana, ben = api_as("operator", "ana"), api_as("operator", "ben")
    trip = ana.pause()
    ben.post(f"trips/{trip}/reauthorize", {"reason": "rolled back"}).expect(200)
    kill = ben.post("kills").expect(201)

    assert ana.column("kind", "audit", fleet="shop") == ["reauthorized", "tripped", "policy_changed"]
    assert ana.column("reason", "audit", trip=trip) == ["rolled back", ""]
    assert ana.column("kind", "audit", actor="Ben") == ["killed", "reauthorized"]
    assert ana.column("actor", "audit", subject="agent:bot", kind="tripped,killed") == ["ana"]
    assert [data["kill"] for data in ana.column("data", "audit", since=kill.at)] == [kill.id]
    assert "killed" not in ana.column("kind", "audit", until=kill.at)


def test_an_intact_log_gives_its_head(api, shop):
    state = api.get("audit/verification").expect(200)
    assert (state.intact, state.problem, state.checked_in_full_at) == (True, None, None)
    assert state["head"] == verify.verify().head == api.get("audit").results[0]["mac"]


def test_a_changed_entry_shows_at_once_only_if_it_is_among_the_newest(api, shop, monkeypatch):
    AuditEntry.objects.filter(number=1).update(actor="nobody")
    with monkeypatch.context() as patch:
        patch.setattr(background_check, "NEWEST", 1)
        assert api.get("audit/verification").intact
    assert api.get("audit/verification").problem.startswith("entry 1 was changed")

    background_check.advance()
    state = api.get("audit/verification")
    assert not state.intact and state.checked_in_full_at
