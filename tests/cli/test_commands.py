import codecs
import sqlite3
import subprocess
from contextlib import closing

import pytest

from breaker.cli.commands.user import ROLES
from breaker.store.models import Role
from breaker.store.models.users import NO_ROLE
from tests.support import Fleet, Server, policy
from tests.support.processes import BIN, ROOT

BUDGET = "name: budget, signal: spend, limit: 5"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """An installation with the fleet `shop` and the viewer `vic`, and no server."""
    installation = Server(tmp_path_factory.mktemp("shop"))
    installation.cli("token", "create", "--fleet", "shop")
    installation.cli("user", "create", "vic", "--role", "viewer")
    return installation


def test_the_roles_on_offer_are_the_stores():
    assert list(ROLES) == [*Role.values, NO_ROLE]


def test_manage_py_runs_both_kinds_of_command(shop):
    def manage(*arguments):
        return subprocess.check_output(
            [BIN / "python", ROOT / "manage.py", *arguments], env=shop.env, text=True
        )

    assert "vic" in manage("user", "list")
    assert "[X] 0001" in manage("showmigrations", "store")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("user create VIC --role admin", 'already a user named "vic"'),
        ("user create eve --role admin --password-stdin", "password is empty"),
        ("token create --user nobody", 'no user named "nobody"'),
        ("token create --user vic --scopes read,resume", "may not have the scope resume"),
        ("token create --fleet shop --scopes admin", "--scopes goes with --user"),
        ("token create --fleet shop --agent=", "--agent is empty"),
        ("token revoke 99999999999999999999", "no token"),
        ("policy check missing.yaml", "missing.yaml: No such file"),
        ("policy check /dev/zero", "larger than"),
        ("policy export --fleet shpo", 'no fleet named "shpo"'),
        ("kill --fleet shpo", 'no fleet named "shpo"'),
        ("kill --subject billing", "agent:NAME"),
        ("audit verify --head 0123", "no entry has the head 0123"),
        ("replay missing.jsonl --days 3", "--days goes with --fleet"),
        ("replay --fleet shop --policy=", "name of a file is empty"),
        ("drill --fleet shop --url 127.0.0.1", "--url must look like"),
        ("worker", "Set BREAKER_REDIS_URL"),
    ],
)
def test_a_mistake_is_named_on_stderr(shop, arguments, cause):
    done = shop.cli(*arguments.split(), status=1)

    assert cause in done.stderr
    assert done.stdout == ""


def test_a_policy_is_checked_without_a_database(installation):
    (installation.folder / "p.yaml").write_text(policy(BUDGET, "name: b, signal: spent, limit: 1"))

    assert installation.cli("policy", "check", "p.yaml", status=1).stderr.startswith("p.yaml:3: ")
    assert not installation.home.exists()


def test_a_policy_saved_on_windows_comes_back_as_plain_text(shop):
    text = "# Café\n" + policy(BUDGET)
    (shop.folder / "p.yaml").write_bytes(codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"))

    shop.cli("policy", "apply", "p.yaml", "--fleet", "shop")
    shop.cli("policy", "apply", "-", "--fleet", "shop", stdin="rules: [oops]", status=1)

    assert shop.cli("policy", "export", "--fleet", "shop").stdout == text
    assert (
        shop.cli("policy", "export", "--fleet", "shop", "--version", 1).stdout
        == shop.cli("policy", "starter").stdout
    )


def test_a_password_is_set_as_typed_and_a_user_can_be_shut_out(shop):
    def logs_in():
        script = "u = User.objects.get(username='vic'); print(u.is_active and u.check_password('a b c d é'))"
        return shop.cli("manage", "shell", "-v0", "-c", script).stdout.strip() == "True"

    shop.cli("user", "password", "vic", "--password-stdin", stdin="a b c d é\r\n")
    assert logs_in()

    shop.cli("user", "change", "vic", "--no-active")
    assert not logs_in()


def test_a_token_works_until_it_is_revoked(server):
    token = server.cli("token", "create", "--fleet", "revoking", "--agent", "Billing").stdout.strip()
    fleet = Fleet(server, "revoking", token)
    assert (fleet.ask("billing").status, fleet.ask("other").status) == (200, 403)

    (line,) = [line for line in server.cli("token", "list").stdout.splitlines() if "revoking" in line]
    server.cli("token", "revoke", line.split()[0])

    assert token not in line
    assert fleet.ask("billing").status == 401


def test_a_kill_needs_no_server_and_holds_when_one_starts(any_installation):
    server = any_installation
    fleet = Fleet(server, "shop", server.cli("token", "create", "--fleet", "shop").stdout.strip())

    first = server.cli("kill", "--fleet", "Shop", "--subject", "Agent:Billing")
    again = server.cli("kill", "--fleet", "shop", "--subject", "agent:billing")

    assert first.stdout == again.stdout
    with server:
        assert (fleet.ask("billing").reason, fleet.ask("other").allowed) == ("killed", True)


def test_a_kill_in_the_wrong_folder_says_so(installation):
    assert "this database has no fleets" in installation.cli("kill").stderr


def test_a_head_that_was_noted_shows_a_cut_tail(installation):
    installation.cli("token", "create", "--fleet", "shop")
    earlier = (installation.home / "breaker.sqlite3").read_bytes()
    installation.cli("kill")
    head = installation.cli("audit", "verify").stdout
    installation.cli("audit", "verify", "--head", head.upper())

    (installation.home / "breaker.sqlite3").write_bytes(earlier)

    assert "cut or replaced" in installation.cli("audit", "verify", "--head", head, status=1).stderr


def test_a_stalled_job_fails_the_jobs_command(shop):
    assert "waiting" in shop.cli("jobs").stdout
    with closing(sqlite3.connect(shop.home / "breaker.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO store_jobrun VALUES (1, 'expiry', '2020-01-01', '2020-01-01', NULL, '')"
        )

    assert "stalled" in shop.cli("jobs", status=1).stdout
