"""What each release stored opens whole. If one of these fails, fix the code, never the fixture."""

import json
import time
import tomllib
from decimal import Decimal

from breaker import __version__
from breaker.engine.parsing import parse_policy
from breaker.store import channels, upstreams
from breaker.store.models import Channel, Upstream
from tests.compatibility.freeze import ARGUMENTS, CHANNEL, FLEET, SETTINGS, UPSTREAM_HEADERS, pay
from tests.compatibility.frozen import (
    RELEASES,
    SINCE_1_1,
    each,
    facts_of,
    folder_for,
    install,
    opened_whole,
    query,
    spent,
)
from tests.support import Fleet, Operator
from tests.support.agent import KEY
from tests.support.faults import ShiftedClock
from tests.support.processes import ROOT
from tests.support.sessions import Session


def assert_goes_on_deciding(fleet):
    assert [fleet.ask(run="failing").reason, fleet.ask(target="bank").reason] == ["open", "killed"]
    fleet.server.admin.reauthorize(fleet.ask("treasurer").trip).expect(202)
    fleet.act(cost=4, args=ARGUMENTS)  # within the grant
    assert fleet.ask(cost=1).expect(423).rule == "budget"
    forms = [action["args"] for action in fleet.list("actions", subject="agent:bot") if action.get("args")]
    assert len(forms) == 3 and len({(form["$digest"], form["intent"]) for form in forms}) == 1


def assert_corrects_the_lost_permit(fleet):
    """Its late report must find the row of the totals that its estimate went to."""
    before = spent(fleet)
    fleet.post("reports", {"id": "lost", "cost": "0.2"}).expect(200)
    after = spent(fleet)
    changes = {
        name: Decimal(after[name]) - Decimal(before[name]) for name in ("cost", "estimated", "actions")
    }
    assert changes == {"cost": Decimal("-0.3"), "estimated": Decimal("-0.5"), "actions": 0}
    assert query(fleet.server, "SELECT * FROM store_spend WHERE actions < 0") == []


@each(RELEASES)
def test_a_database_opens_whole_and_goes_on_deciding(release, any_installation):
    with install(release, any_installation) as server:
        fleet = opened_whole(release, server)
        assert_goes_on_deciding(fleet)
        assert_corrects_the_lost_permit(fleet)
        assert Session(server.admin).get("/settings/").status == 200


@each(RELEASES)
def test_a_backup_restores_whole_and_killed(release, any_installation):
    server = any_installation
    server.env |= SETTINGS
    server.cli("restore", folder_for(release, server) / "backup.zip")
    with server:
        fleet = opened_whole(release, server)
        assert fleet.ask().reason == "killed"

        server.admin.release(server.admin.get("kills").results[0]["id"]).expect(200)
        assert_goes_on_deciding(fleet)


@each(SINCE_1_1)
def test_holds_and_members_go_on_where_they_were(release, installation):
    facts = facts_of(release, installation)
    clock = ShiftedClock(installation.folder)
    clock.set(facts["at"] + 60 - int(time.time()))  # before the holds lapse
    installation.env |= clock.variables
    with install(release, installation) as server:
        fleet = Fleet(server, FLEET, facts["tokens"]["agent"])
        member = Operator(server, "cleo", "", facts["tokens"]["member"])
        [waiting] = member.get("holds", state="waiting").results

        assert pay(fleet, "waiting").hold == waiting["id"]
        assert [pay(fleet, state).status for state in ("approved", "denied", "used")] == [200, 403, 429]
        member.approve(waiting["id"]).expect(200)
        pay(fleet, "waiting").expect(200)
        member.get("fleets/default").expect(404)


@each(RELEASES)
def test_a_channels_secrets_can_still_be_read(release, installation, settings):
    settings.BREAKER_AUDIT_KEY = SETTINGS["BREAKER_AUDIT_KEY"]
    [(sealed,)] = query(install(release, installation), "SELECT sealed FROM store_channel")

    found = channels.credentials(Channel(sealed=sealed))

    assert found == (CHANNEL["url"], facts_of(release, installation)["channel_secret"])


@each(SINCE_1_1)
def test_an_upstreams_secrets_can_still_be_read(release, installation, settings):
    settings.BREAKER_AUDIT_KEY = SETTINGS["BREAKER_AUDIT_KEY"]
    [(encrypted,)] = query(install(release, installation), "SELECT encrypted FROM store_upstream")

    assert upstreams.secrets_of(Upstream(encrypted=encrypted)) == upstreams.Secrets(KEY, UPSTREAM_HEADERS)


@each(RELEASES)
def test_a_policy_still_finds_each_of_its_meters(release, installation):
    versions = query(install(release, installation), "SELECT text, slots FROM store_policyversion")

    assert len(versions) == 2  # the starter too
    for text, slots in versions:
        assert {signal.key for signal in parse_policy(text).signals} == json.loads(slots).keys()


def test_the_server_the_client_and_the_changelog_have_one_version():
    assert tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]["version"] == __version__
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
