import resource

import pytest

from tests.support import Server, eventually
from tests.support.load import BUDGET, UNREACHABLE, Traffic
from tests.support.services import Postgres


def test_without_postgresql_the_answer_is_503_until_it_returns(tmp_path):
    with (
        Postgres() as postgres,
        Server(tmp_path, workers=2, BREAKER_DATABASE_URL=postgres.create_database()) as server,
    ):
        fleet, workers = server.fleet(BUDGET), server.process.children()
        with Traffic(fleet) as traffic:
            traffic.wait_for(200)
            postgres.stop()
            traffic.wait_for(503)

            assert fleet.ask().status == 503
            assert fleet.status().status == 503
            assert server.admin.get("trips").status == 503
            assert server.request("GET", "/healthz").status == 503
            assert "Cannot use the database" in server.cli("kill", status=1).stderr

            postgres.start()
            traffic.wait_for(200, times=100)

        eventually(server.is_healthy)
        traffic.assert_books_match()
        assert UNREACHABLE not in traffic.seen
        assert server.process.children() == workers


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limiting another process's files needs Linux")
def test_when_sqlite_cannot_write_the_answer_is_503_until_it_can(own_server):
    """A limit on file size stands in for a full disk, which only root could arrange."""
    fleet = own_server.fleet(BUDGET)
    writers = own_server.process.descendants()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_files(size):
        for writer in writers:
            resource.prlimit(writer, resource.RLIMIT_FSIZE, (size, usual[1]))

    with Traffic(fleet) as traffic:
        traffic.wait_for(200)
        limit_files(0)
        traffic.wait_for(503)

        assert fleet.ask().status == 503
        assert own_server.admin.post("kills", {"fleet": fleet.name}).status == 503

        limit_files(usual[0])
        traffic.wait_for(200, times=100)

    traffic.assert_books_match()
    assert own_server.process.descendants() == writers
