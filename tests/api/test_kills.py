import pytest


@pytest.mark.parametrize(
    "body", [b"", b"{}", b"null", b"\xef\xbb\xbf\r\n", b'{"fleet": null, "subject": ""}']
)
def test_a_kill_with_nothing_in_it_stops_all_fleets(api, shop, body):
    kill = api.post("kills", body).expect(201)
    assert (kill.fleet, kill.subject, kill.state, shop.ask().reason) == (None, "fleet", "engaged", "killed")


@pytest.mark.parametrize(
    ("reason", "kept"),
    [("x" * 100_000, "x" * 1999 + "…"), ({"alert": 1}, '{"alert": 1}'), (503, "503"), (None, "")],
    ids=["long", "object", "number", "null"],
)
def test_no_stop_is_refused_for_its_reason(api, shop, reason, kept):
    body = {"fleet": "shop", "reason": reason}
    assert api.post("kills", body).expect(201).reason == kept
    assert api.post("trips", body).expect(201).paused["reason"] == kept


def test_each_actor_has_one_kill_of_a_subject(api_as, shop):
    ana, ben, body = api_as("operator", "ana"), api_as("oncall", "ben"), {"fleet": "shop"}
    first = ana.post("kills", body).expect(201).id
    assert ana.post("kills", body).expect(200).id == first
    second = ben.post("kills", body).expect(201).id

    ana.post(f"kills/{first}/release", {"reason": "all clear"}).expect(200)
    assert shop.ask().reason == "killed"
    assert ana.column("id", "kills", state="engaged") == [second]
    assert ana.column("id", "kills", state="released") == [first]


def test_a_release_needs_a_reason_and_happens_once(api, shop):
    kill = api.post("kills").id
    for body in ({}, {"reason": " "}, {"reason": "x" * 2001}):
        assert api.post(f"kills/{kill}/release", body).expect(400).field == "reason"
    api.post(f"kills/{kill}/release", {"reason": "all clear"}).expect(200)

    read = api.get(f"kills/{kill}")
    assert (read.state, read.released_by, read.release_reason) == ("released", "admin", "all clear")
    assert api.post(f"kills/{kill}/release", {"reason": "again"}).expect(409).code == "stale"


def test_a_fleet_lists_the_kills_that_cover_it(api, shop, make_fleet):
    make_fleet(name="lab")
    own, _, everywhere = (api.post("kills", {"fleet": name}).id for name in ("shop", "lab", None))
    assert api.column("id", "kills", fleet="shop", limit=1) == [everywhere, own]
    assert api.column("id", "kills", subject="agent:bot") == []
