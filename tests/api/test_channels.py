import pytest
from standardwebhooks.webhooks import Webhook

from tests.support import eventually
from tests.support.inbox import Inbox


@pytest.fixture
def inbox():
    with Inbox() as running:
        yield running


def test_a_channel_is_added_tested_used_and_deleted(any_server, inbox):
    admin, fleet = any_server.admin, any_server.fleet()
    made = admin.post("channels", {"fleet": fleet.name, "url": f"{inbox.url}/hunter2"}).expect(201)
    assert admin.post(f"channels/{made.id}/test").expect(200).json == {"delivered": True, "error": None}
    fleet.trip()
    eventually(lambda: len(inbox.received) == 2 and fleet.list("channels")[0]["pending"] == 0)

    events = [Webhook(made.secret).verify(one.body, one.headers) for one in inbox.received]
    assert [event["type"] for event in events] == ["test", "tripped"]
    shown = f"{fleet.list('channels')} {admin.get(f'channels/{made.id}').text} {fleet.list('audit')}"
    for secret in ("hunter2", made.secret):
        assert secret not in shown + any_server.process.output
    admin.request("DELETE", f"channels/{made.id}").expect(204)
    admin.post(f"channels/{made.id}/test").expect(404)
    assert fleet.list("channels") == []


def test_people_get_a_digest_and_a_failing_channel_says_why(any_server, inbox):
    admin, fleet = any_server.admin, any_server.fleet("name: nothing, signal: actions, limit: 0")
    made = admin.post("channels", {"fleet": fleet.name, "url": f"json://{inbox.host}"}).expect(201)
    assert (made.kind, made.secret, made.remind_minutes) == ("apprise", None, 30)
    inbox.status = 500
    fleet.post("reports", [{"agent": f"bot-{n}", "action": "work"} for n in range(50)]).expect(200)
    assert "status 500" in eventually(lambda: admin.get(f"channels/{made.id}").error)
    inbox.status = 200

    [request] = eventually(lambda: inbox.received)
    assert request.json["title"] == f"Breaker, {fleet.name}: 50 stopped"
    admin.request("DELETE", f"channels/{made.id}").expect(204)


@pytest.mark.parametrize(
    ("change", "status", "field"),
    [
        ({"url": None}, 400, "url"),
        ({"url": "nonsense"}, 400, "url"),
        ({"url": ["http://127.0.0.1"]}, 400, "url"),
        ({"events": ["triped"]}, 400, "events"),
        ({"remind_minutes": 5}, 400, "remind_minutes"),
        ({"remind_minutes": 10**9}, 400, "remind_minutes"),
        ({"name": "a\nb"}, 400, "name"),
        ({"fleet": "no-such-fleet"}, 404, "fleet"),
    ],
)
def test_a_bad_request_names_its_field(server, fleet, inbox, change, status, field):
    reply = server.admin.post("channels", {"fleet": fleet.name, "url": inbox.url} | change)

    assert (reply.status, reply.field) == (status, field)
    assert fleet.list("channels") == []


def test_only_an_admin_manages_channels(server, operator, fleet, inbox):
    body = {"fleet": fleet.name, "url": inbox.url}
    route = f"channels/{server.admin.post('channels', body).expect(201).id}"

    for method, path in [
        ("GET", "channels"),
        ("POST", "channels"),
        ("POST", f"{route}/test"),
        ("DELETE", route),
    ]:
        operator.request(method, path, body).expect(403)
    server.admin.request("DELETE", route).expect(204)
    server.admin.get(f"channels/{10**30}").expect(404)
