import pytest
from standardwebhooks.webhooks import Webhook

from breaker.engine.commands import SYSTEM
from breaker.store import channels, fleets
from breaker.store.models import Channel
from tests.support.inbox import Inbox


@pytest.fixture
def inbox():
    with Inbox() as running:
        yield running


def test_an_admin_adds_tests_and_deletes_a_channel(open_console, server, fleet, inbox):
    console = open_console(server, server.admin).go(f"/settings/channels/?fleet={fleet.name}")
    page = console.page
    console.sees("Nobody is told when a breaker trips")

    page.get_by_label("Address").fill("example.com/hook")
    page.get_by_label("Name").fill("<b>Workflow</b>")
    console.press("Events and reminders")
    page.get_by_label("Tripped", exact=True).check()
    console.press("Add channel")
    console.sees("Give https://")
    console.check(status=400)

    page.get_by_label("Address").fill(f"{inbox.url}/hunter2")
    console.press("Add channel")
    console.sees("Copy the signing secret now")
    secret = page.locator(".snippet code").inner_text()
    console.check()

    inbox.status = 500
    console.press("Send a test")
    console.sees("The test did not reach <b>Workflow</b>. The receiver answered with status 500.")
    console.sees("Failing")
    assert secret not in page.content() and "hunter2" not in page.content()
    console.check()

    inbox.status = 200
    console.press("Send a test")
    console.sees("Working")
    [request] = inbox.received
    assert Webhook(secret).verify(request.body, request.headers)["type"] == "test"
    assert fleet.list("channels")[0]["events"] == ["tripped"]

    console.press("Delete…")
    console.check()
    console.press("Delete <b>Workflow</b>")
    console.sees("Nobody is told when a breaker trips")


def test_others_see_the_channels_and_change_nothing(client_as, inbox):
    channel, _ = channels.create(fleets.save("shop", None, SYSTEM).fleet, inbox.url, SYSTEM, name="Workflow")
    client = client_as("operator")

    page = client.get("/settings/channels/").text
    assert "Workflow" in page and "Send a test" not in page and "Add channel" not in page
    for route in ("", f"{channel.id}/test/", f"{channel.id}/delete/"):
        assert client.post(f"/settings/channels/{route}", {"url": inbox.url}).status_code == 403
    assert (Channel.objects.count(), inbox.attempts) == (1, [])


def test_reloading_the_page_adds_no_second_channel(client_as, inbox):
    fleets.save("shop", None, SYSTEM)
    first, second = (client_as("admin").post("/settings/channels/", {"url": inbox.url}) for _ in range(2))

    assert "whsec_" in first.text and "no-store" in first.headers["Cache-Control"]
    assert "already there" in second.text and Channel.objects.count() == 1


def test_a_link_never_acts(client_as, inbox):
    channel, _ = channels.create(fleets.save("shop", None, SYSTEM).fleet, inbox.url, SYSTEM)

    for verb in ("test", "delete"):
        assert client_as("admin").get(f"/settings/channels/{channel.id}/{verb}/").status_code == 405
