import pytest

from breaker.cli.remote import PAGE_ROWS
from tests.support import Server

SINCE = ("--since", "2020-01-01")  # by default it covers this month, which may end during a test


@pytest.fixture(params=["local", "remote"])
def spend(request, server, fleet, tmp_path):
    elsewhere = Server(tmp_path, BREAKER_URL=server.url, BREAKER_TOKEN=server.admin.token)
    machine = server if request.param == "local" else elsewhere
    return lambda *options: machine.cli("spend", "--fleet", fleet.name, *SINCE, *options).stdout


def test_only_csv_marks_what_looks_like_a_formula(fleet, spend):
    fleet.report("=1+1", cost=2).expect(200)
    fleet.report("'=2+2", cost=1).expect(200)

    assert [line.split()[:5] for line in spend("--by", "agent,model").splitlines()] == [
        ["agent", "model", "cost", "estimated", "actions"],
        ["=1+1", "-", "2", "0", "1"],
        ["'=2+2", "-", "1", "0", "1"],
    ]
    assert "'=1+1" in spend("--format", "csv")


def test_the_table_has_every_row(fleet, spend):
    assert spend() == ""
    agents = [f"agent-{number:04}" for number in range(PAGE_ROWS)]
    fleet.post("reports", [{"agent": agent, "action": "work"} for agent in agents]).expect(200)
    fleet.report("last").expect(200)

    assert [line.split()[0] for line in spend().splitlines()[1:]] == [*agents, "last"]
