import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from django.core import serializers
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.engine.errors import Conflict, Invalid
from breaker.store import channels
from breaker.store.channels import addresses
from breaker.store.models import AuditEntry, Channel
from tests.notifications.helpers import Shop, deliver
from tests.support import eventually


@pytest.mark.parametrize(
    ("typed", "url", "service"),
    [
        (' "https://example.com/a?b=c"\r\n', "https://example.com/a?b=c", "Webhook to example.com"),
        ("<HTTP://Receiver:8080>", "HTTP://Receiver:8080", "Webhook to receiver"),
        ("https://u:p@secret.m.example.net", "https://u:p@secret.m.example.net", "Webhook to …example.net"),
        ("http://[::1]:9/x", "http://[::1]:9/x", "Webhook to ::1"),
        (
            "https://hooks.slack.com.example.org/",
            "https://hooks.slack.com.example.org/",
            "Webhook to …example.org",
        ),
        ("\ufeffJSON://127.0.0.1/x", "JSON://127.0.0.1/x", "JSON"),
    ],
)
def test_an_address_is_read_as_people_paste_it(typed, url, service):
    address = addresses.read(typed)

    assert (address.url, address.service) == (url, service)


def test_the_address_that_teams_gives_is_not_taken_for_a_webhook():
    path = "powerautomate/automations/direct/workflows/abc/triggers/manual/paths/invoke?api-version=1&sig=abc"

    assert "Teams" in addresses.read(f"https://a.b.environment.api.powerplatform.com:443/{path}").service


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("example.com/hunter2", "Give https://"),
        ("https:///hunter2", "needs a host"),
        ("https://example.com:hunter2/", "bad host or port"),
        ("https://example.com/hunter2 b", "spaces"),
        ("https://example.com/hunter2\nhttps://example.org", "one line"),
        ("https://example.com/" + "hunter2" * 300, "longer than 2000"),
        ("hunter2://x", "no service"),
        ("file:///hunter2", "no service"),
        ("slack://hunter2", "not a complete address for Slack"),
        ("msteams://a/b/hunter2", "Teams workflow"),
        ("https://hooks.slack.com/hunter2", "not the whole address"),
    ],
)
def test_a_bad_address_is_explained_and_not_repeated(url, words):
    with pytest.raises(Invalid, match=words) as caught:
        addresses.read(url)

    assert caught.value.field == "url" and "hunter2" not in caught.value.detail


def test_an_address_cannot_send_out_the_servers_files(tmp_path):
    (tmp_path / "private.json").write_text("{}")

    with pytest.raises(Invalid, match="file on the server"):
        addresses.read(f"workflows://127.0.0.1/abc/def?template={tmp_path}/private.json")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["http://", "https://", "json://", "mailto://", "slack://", "dingtalk://", ""]),
    st.text("a1.:/@[]%?=&#é \x00", max_size=20),
)
def test_any_text_is_an_address_or_a_clear_error(scheme, rest):
    try:
        assert addresses.read(scheme + rest).service
    except Invalid as error:
        assert error.field == "url"  # noqa: PT017


def test_the_database_holds_no_secret(shop, inbox):
    shop.channel(f"http://user:hunter2@{inbox.host}/hunter2")
    stored = serializers.serialize("json", [*Channel.objects.all(), *AuditEntry.objects.all()])

    assert "channel_created" in stored
    assert "hunter2" not in stored and shop.secret.removeprefix("whsec_") not in stored


def test_under_another_key_a_channel_warns_and_keeps_its_messages(shop, inbox, settings, wait):
    shop.channel(inbox.url)
    shop.trip()
    right, settings.BREAKER_AUDIT_KEY = settings.BREAKER_AUDIT_KEY, "another key, long enough"
    assert [warning.code for warning in channels.warnings()] == ["unreadable"]
    deliver()
    assert inbox.attempts == []

    settings.BREAKER_AUDIT_KEY = right
    wait(seconds=2)
    deliver()
    assert (inbox.events(), channels.warnings()) == ([("tripped", "agent:bot")], [])


def test_a_fleet_whose_trips_reach_nobody_is_warned_of(shop, inbox, django_assert_num_queries):
    shop.channel(inbox.url, events=["killed"])
    heard = Shop("heard")
    heard.channel(inbox.url)
    Shop("drill-1", throwaway=True)

    with django_assert_num_queries(2):
        assert [(one.code, one.fleet) for one in channels.warnings()] == [("no_channel", "shop")]
    assert (len(channels.warnings(shop.fleet)), channels.warnings(heard.fleet)) == (1, [])


def test_a_fleet_has_a_bounded_number_of_channels(shop, inbox, monkeypatch):
    monkeypatch.setattr(channels, "MOST_CHANNELS", 1)
    shop.channel(inbox.url)

    with pytest.raises(Conflict, match="at most 1"):
        shop.channel(inbox.url)


def test_deleting_a_channel_does_not_deadlock_with_its_sender(postgres_server, inbox):
    fleet, admin = postgres_server.fleet(), postgres_server.admin
    channel = admin.post("channels", {"fleet": fleet.name, "url": inbox.url}).expect(201).id
    fleet.trip()
    eventually(lambda: admin.get(f"channels/{channel}").delivered_at)
    blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"

    with (
        ThreadPoolExecutor(1) as pool,
        psycopg.connect(postgres_server.env["BREAKER_DATABASE_URL"]) as sender,
    ):
        sender.execute("UPDATE store_channel SET failures = 0 WHERE id = %s", [channel])
        deletion = pool.submit(admin.request, "DELETE", f"channels/{channel}")
        eventually(lambda: sender.execute(blocked).fetchall())
        sender.execute("UPDATE store_delivery SET failures = 0 WHERE channel_id = %s", [channel])

    deletion.result().expect(204)


def test_a_server_does_not_load_apprise_until_it_must():
    program = (
        "import sys, breaker.asgi, breaker.urls, breaker.jobs.notifications.dispatcher;"
        "breaker.store.channels.addresses.read('http://127.0.0.1/');"
        "assert 'apprise' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)
