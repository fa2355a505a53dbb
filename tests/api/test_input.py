import json
from http.client import HTTPConnection

import pytest
from django.db import OperationalError, connection

from breaker.store.models import Kill

PAUSE = '{"fleet": " Shop ", "subject": "Agent: Bot", "reason": "né"}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content_type", ["", "application/x-www-form-urlencoded", "text/plain; charset=latin-1"]
)
def test_a_body_is_read_however_it_was_saved_or_labelled(api, shop, encoding, content_type):
    options = {"content_type": content_type, "headers": {"Accept": "text/html"}}
    trip = api.post("trips/", PAUSE.encode(encoding), **options).expect(201)
    assert (trip.fleet, trip.subject, trip.paused["reason"]) == ("shop", "agent:bot", "né")


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        (b'{"fleet": "shop",', None, "not valid JSON"),
        (b"fleet=shop", None, "not valid JSON"),
        (b'["shop"]', None, "JSON object"),
        (b'{"reason": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", None, "64 levels"),
        ({"flet": "shop"}, "flet", 'Did you mean "fleet"?'),
        ({"\ud800\x00": 1}, "\\ud800\\x00", "no field"),
        ({"fleet": ["shop"]}, "fleet", "must be text"),
        ({"fleet": "sh\x00op"}, "fleet", "control characters"),
        ({"subject": "bot"}, "subject", "agent:NAME"),
        ({"subject": "run:\ud800"}, "subject", "control characters"),
    ],
    ids=range(10),
)
def test_a_mistyped_kill_names_its_mistake_and_does_not_fall_back_on_all_fleets(
    api, shop, body, field, words
):
    error = api.post("kills", body).expect(400)
    assert (error.code, error.field, words in error.detail) == ("invalid", field, True)
    assert not Kill.objects.exists()


@pytest.mark.parametrize(
    ("route", "field"),
    [
        ("trips?stat=open", "stat"),
        ("trips?state=opn", "state"),
        ("trips?limit=0", "limit"),
        ("trips?limit=1001", "limit"),
        ("trips?limit=1.5", "limit"),
        ("trips?limit=1&limit=2", "limit"),
        ("trips?cursor=WzFd", "cursor"),
        ("trips?evidence=perhaps", "evidence"),
        ("trips?since=yesterday", "since"),
        ("trips?until=1e400", "until"),
        ("audit?actor=a%00b", "actor"),
        ("audit?kind=exploded", "kind"),
        ("fleets/shop?fleet=shop", "fleet"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(api, shop, route, field):
    assert api.get(route).expect(400).field == field


def test_blank_parameters_are_absent(api, shop):
    trip = api.pause()
    assert api.column("id", "trips", fleet="", state="", limit="", cursor="", since="") == [trip]


@pytest.mark.parametrize(
    "route",
    ["nothing", "trips/a/b/c", "trips/%00", "kills/%ED%A0%80", "fleets/%00", "tokens/x", f"tokens/{10**30}"],
)
def test_what_does_not_exist_is_a_json_404(api, route):
    assert api.get(route).expect(404).code == "not_found"


def test_a_mistyped_fleet_does_not_look_healthy(api, shop):
    for route in ("trips", "kills", "meters", "actions", "audit", "tokens"):
        assert api.get(route, fleet="shpo").expect(404).field == "fleet"


def test_a_wrong_method_says_which_are_right(api):
    error = api.request("DELETE", "kills").expect(405)
    assert (error.detail, error.headers["Allow"]) == (
        "This route takes GET or POST, not DELETE.",
        "GET, HEAD, POST",
    )
    api.post("nothing").expect(404)


def test_a_database_that_is_away_is_a_503(api):
    def away(*_):
        raise OperationalError("the connection is closed")

    with connection.execute_wrapper(away):
        error = api.post("kills").expect(503)
    assert (error.code, error.headers["Retry-After"]) == ("unavailable", "1")


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    link = HTTPConnection("127.0.0.1", server.port, timeout=60)
    link.request("PUT", "/api/v1/fleets/big", headers={"Content-Length": str(2**30)})
    response = link.getresponse()
    assert (response.status, json.load(response)["code"]) == (413, "too_large")
    link.close()


def test_text_that_a_database_cannot_hold_is_repaired(any_server):
    fleet, ana = any_server.fleet(), any_server.operator
    body = {"fleet": fleet.name, "reason": "a\x00b\ud83d"}
    key = {"Idempotency-Key": f"\xe9{fleet.name}" * 100}
    kill = ana.post("kills", body, headers=key).expect(201)
    assert (
        kill.reason
        == ana.post(f"kills/{kill.id}/release", {"reason": body["reason"]}).release_reason
        == "a�b�"
    )
    assert ana.post("trips/acknowledge", {"ids": ["a\x00"]}).expect(400).field == "ids"
    for route in ("trips/%00", "kills/%00", "fleets/%00", f"fleets/{fleet.name}/versions/{10**30}"):
        ana.get(route).expect(404)
