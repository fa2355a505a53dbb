"""Commands on a machine that has no database, such as a CI runner."""

from argparse import Namespace

import pytest

from breaker.cli import remote
from tests.support import Server, policy
from tests.support.fleet import Operator

BUDGET = "name: budget, signal: spend, limit: 5"


@pytest.fixture(scope="module")
def shop(server):
    return server.fleet(BUDGET)


@pytest.fixture(scope="module")
def lead(server, shop):
    """An administrator of the one fleet."""
    server.cli("user", "create", "remote-lead", "--role", "admin", "--fleet", shop.name)
    options = ["--user", "remote-lead", "--fleet", shop.name, "--scopes", "read,stop,admin"]
    return Operator(server, "remote-lead", "", server.cli("token", "create", *options).stdout.strip())


@pytest.fixture
def runner(tmp_path, server, lead):
    runner = Server(tmp_path / "runner", BREAKER_TOKEN=lead.token, BREAKER_URL=server.url)
    yield runner
    assert not (runner.home / "breaker.sqlite3").exists()


def test_a_policy_in_git_is_compared_applied_and_exported(runner, shop, lead, tmp_path):
    file = tmp_path / "shop.yaml"
    file.write_text(policy("name: budget, signal: spend, limit: 7, approvals: 5"))
    target = ["--fleet", shop.name]

    difference = runner.cli("policy", "diff", file, *target, "--exit-code", status=1)
    assert [line[0] for line in difference.stdout.splitlines() if "budget" in line] == ["-", "+"]
    assert lead.get(f"fleets/{shop.name}").version == 1

    applied = runner.cli("policy", "apply", file, *target, "--reason", "merged")
    assert f"now has policy version 2 ({shop.server.url})" in applied.stderr
    [newest, _] = lead.get(f"fleets/{shop.name}/versions").results
    assert (newest["author"], newest["reason"]) == (lead.name, "merged")
    assert runner.cli("policy", "export", *target).stdout == file.read_text()
    assert runner.cli("policy", "diff", file, *target, "--exit-code").stdout == ""


def test_a_token_that_only_reads_compares_but_does_not_apply(runner, server, shop, lead):
    runner.env["BREAKER_TOKEN"] = server.cli("token", "create", "--user", lead.name).stdout.strip()
    arguments = ["-", "--fleet", shop.name]

    assert "+rules: []" in runner.cli("policy", "diff", *arguments, stdin="rules: []").stdout
    assert 'scope "admin"' in runner.cli("policy", "apply", *arguments, stdin="rules: []", status=1).stderr


def test_a_kill_covers_the_callers_fleets_and_points_out_a_mistyped_name(runner, server, shop, fleet):
    del runner.env["BREAKER_URL"]
    shop.act("billing", cost=2)

    killed = runner.cli("kill", "--url", f"{server.url}/", "--subject", "agent:biling")

    assert 'Did you mean "agent:billing"?' in killed.stderr
    assert [kill["id"] for kill in shop.list("kills")] == killed.stdout.split()
    assert (shop.ask("biling").status, fleet.ask("biling").status) == (423, 200)
    assert "billing" in runner.cli("spend", "--url", server.url, "--since", "2020-01-01").stdout


def test_another_teams_fleet_does_not_exist(runner, fleet):
    assert "no fleet named" in runner.cli("kill", "--fleet", fleet.name, status=1).stderr


@pytest.mark.parametrize("option", ["--fleet", "--subject", "--url"])
def test_an_unset_shell_variable_kills_nothing(runner, option):
    assert option in runner.cli("kill", option, "", status=1).stderr


def test_an_agents_token_is_no_reason_to_fall_back_to_a_local_database(runner, server, shop):
    runner.env["BREAKER_TOKEN"] = shop.token

    assert "personal token" in runner.cli("kill", "--url", server.url, status=1).stderr


@pytest.mark.parametrize(
    ("variables", "has_database", "warning"),
    [
        ({}, False, "a new, local database"),
        ({"BREAKER_TOKEN": "bkp_1"}, False, "a new, local database"),
        ({"BREAKER_URL": "http://127.0.0.1:1"}, False, "a new, local database"),
        ({"BREAKER_URL": "http://127.0.0.1:1", "BREAKER_TOKEN": "bkp_1"}, True, "the local database"),
        ({"BREAKER_URL": "http://127.0.0.1:1"}, True, ""),
    ],
)
def test_a_local_database_that_may_not_be_meant_is_warned_of(
    tmp_path, monkeypatch, capsys, variables, has_database, warning
):
    unset = dict.fromkeys(["BREAKER_URL", "BREAKER_TOKEN", "BREAKER_DATABASE_URL"], "")
    for name, value in (unset | variables | {"BREAKER_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    if has_database:
        (tmp_path / "breaker.sqlite3").touch()

    assert remote.server_for(Namespace(url=None)) is None
    said = capsys.readouterr().err
    assert warning in said if warning else not said
