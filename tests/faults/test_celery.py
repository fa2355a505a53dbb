import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from redis import Redis

from tests.support import Server, eventually
from tests.support.traffic import Traffic

BUDGET = "name: budget, signal: spend, per: fleet, limit: 1000000"


class Receiver(BaseHTTPRequestHandler):
    """Notes each webhook as it arrives, and answers only while the server's `answering` is set."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.arrivals.append((self.headers["webhook-id"], body))
        if self.server.answering.is_set():
            self.send_response(204)
            self.end_headers()
        else:
            self.server.answering.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as http:
        http.arrivals, http.answering = [], threading.Event()
        http.ids_about = lambda text: [message_id for message_id, body in http.arrivals if text in body]
        http.answering.set()
        threading.Thread(target=http.serve_forever, args=[0.05], daemon=True).start()
        yield http
        http.answering.set()
        http.shutdown()


@pytest.fixture
def fleet(tmp_path, postgres, redis, receiver):
    """A fleet with a webhook, on a server with beat running. Tests start the worker."""
    variables = {"BREAKER_DATABASE_URL": postgres.create_database(), "BREAKER_REDIS_URL": redis.url}
    with Server(tmp_path, **variables) as server, server.spawn("beat"):
        fleet = server.fleet(BUDGET)
        channel = {"fleet": fleet.name, "url": f"http://127.0.0.1:{receiver.server_port}/"}
        server.admin.post("channels", channel).expect(201)
        yield fleet


def test_redis_may_be_flushed_or_down(fleet, redis, receiver):
    with Traffic(fleet, agents=2) as traffic:
        fleet.trip("agent:first")
        with Redis.from_url(redis.url) as client:
            eventually(lambda: client.llen("breaker"))
            client.flushall()
        assert receiver.arrivals == []  # With Redis, the web server leaves the jobs to Celery.

        with fleet.server.spawn("worker"):
            eventually(lambda: receiver.ids_about("agent:first"))

            redis.stop()
            fleet.trip("agent:second")
            traffic.wait_for(200)
            fleet.server.cli("kill", "--fleet", fleet.name)
            assert fleet.ask().reason == "killed"
            traffic.finish()

            redis.start()
            eventually(lambda: receiver.ids_about("agent:second") and receiver.ids_about("killed"), 120)

    assert set(traffic.seen) <= {200, 423}
    traffic.assert_books_match()


def test_a_notification_outlives_a_worker_killed_in_mid_delivery(fleet, receiver):
    receiver.answering.clear()
    with fleet.server.spawn("worker"):
        fleet.trip("agent:first")
        eventually(lambda: receiver.ids_about("agent:first"))
    cut_short = receiver.ids_about("agent:first")
    receiver.answering.set()

    assert fleet.ask("other").allowed

    with fleet.server.spawn("worker"):
        eventually(lambda: len(receiver.ids_about("agent:first")) > len(cut_short), 180)
    assert set(receiver.ids_about("agent:first")) == set(cut_short)  # the same id, so receivers can drop it
