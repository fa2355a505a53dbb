import signal
from concurrent.futures import ThreadPoolExecutor

from tests.support import concurrently

ERRORS = "name: errors, signal: errors, limit: 0"


def held(pool, fleet, agent="bot"):
    """A long poll, begun before the requests that follow."""
    version = fleet.status(agent).version
    waiting = pool.submit(fleet.status, agent, version=version, wait=50)
    fleet.status(agent, version=version, wait=0.3)
    return waiting


def test_every_worker_gives_one_version_and_a_quiet_wait_keeps_it(server):
    fleet = server.fleet(ERRORS)

    [version] = {reply.version for reply in concurrently(lambda _: fleet.status(), range(16))}

    quiet = {"allowed": True, "stops": [], "kills": [], "version": version}
    assert fleet.status(version=version, wait=0.1).json == quiet


def test_a_kill_wakes_everyone_and_a_trip_only_its_subject(any_server):
    fleet = any_server.fleet(ERRORS)
    with ThreadPoolExecutor() as pool:
        bot, other = held(pool, fleet), held(pool, fleet, "other")

        fleet.report(outcome="error")
        assert bot.result().stops[0]["reason"] == "open"
        assert not other.done()

        any_server.operator.kill(fleet, subject="run:r")
        assert (other.result().allowed, other.result().kills) == (True, ["run:r"])


def test_a_kill_that_is_released_and_pulled_again_is_news(server):
    fleet = server.fleet(ERRORS)
    kill = server.operator.kill(fleet)
    first = fleet.status()

    server.operator.release(kill).expect(200)
    server.operator.kill(fleet)

    second = fleet.status()
    assert (second.kills, second.version == first.version) == (first.kills, False)


def test_a_probe_with_slots_left_is_allowed(server):
    fleet = server.fleet(ERRORS)
    trip = fleet.trip("labels.team:a")
    query = {"labels.team": "a", "strict": 1}
    fleet.status(**query).expect(423)

    server.operator.probe(trip, actions=1)
    fleet.status(**query).expect(200)
    fleet.ask(labels={"team": "a"}).expect(200)

    assert fleet.status(**query).expect(423).stops[0]["reason"] == "half_open"


def test_stopping_the_server_answers_its_long_polls(own_server):
    fleet = own_server.fleet(ERRORS)
    with ThreadPoolExecutor() as pool:
        waiting = held(pool, fleet)

        own_server.process.stop(signal.SIGINT)

        assert waiting.result().allowed is True
