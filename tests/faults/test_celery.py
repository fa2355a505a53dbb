import pytest
from redis import Redis

from tests.support import Server, eventually
from tests.support.inbox import Inbox
from tests.support.load import BUDGET, Traffic


def ids_about(inbox, text):
    return [request.headers["webhook-id"] for request in inbox.attempts if text.encode() in request.body]


@pytest.fixture
def inbox():
    with Inbox() as receiver:
        yield receiver


@pytest.fixture
def fleet(tmp_path, postgres, redis, inbox):
    """A fleet with a webhook, on a server with beat running. Tests start the worker."""
    variables = {"BREAKER_DATABASE_URL": postgres.create_database(), "BREAKER_REDIS_URL": redis.url}
    with Server(tmp_path, **variables) as server, server.spawn("beat"):
        fleet = server.fleet(BUDGET)
        channel = {"fleet": fleet.name, "url": inbox.url}
        server.admin.post("channels", channel).expect(201)
        yield fleet


def test_redis_may_be_flushed_or_down(fleet, redis, inbox):
    with Traffic(fleet, agents=2) as traffic:
        fleet.trip("agent:first")
        with Redis.from_url(redis.url) as client:
            eventually(lambda: client.llen("breaker"))
            client.flushall()
        assert inbox.attempts == []  # With Redis, the web server leaves the jobs to Celery.

        with fleet.server.spawn("worker"):
            eventually(lambda: ids_about(inbox, "agent:first"))

            redis.stop()
            fleet.trip("agent:second")
            traffic.wait_for(200)
            fleet.server.cli("kill", "--fleet", fleet.name)
            assert fleet.ask().reason == "killed"
            traffic.finish()

            redis.start()
            eventually(lambda: ids_about(inbox, "agent:second") and ids_about(inbox, "killed"), 120)

    assert set(traffic.seen) <= {200, 423}
    traffic.assert_books_match()


def test_a_notification_outlives_a_worker_killed_in_mid_delivery(fleet, inbox):
    inbox.answering.clear()
    with fleet.server.spawn("worker"):
        fleet.trip("agent:first")
        eventually(lambda: ids_about(inbox, "agent:first"))
    cut_short = ids_about(inbox, "agent:first")
    inbox.answering.set()

    assert fleet.ask("other").allowed

    with fleet.server.spawn("worker"):
        eventually(lambda: len(ids_about(inbox, "agent:first")) > len(cut_short), 180)
    assert set(ids_about(inbox, "agent:first")) == set(cut_short)  # the same id, so receivers can drop it
