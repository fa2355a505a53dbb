"""After an upgrade, the same people can do the same things."""

import json

import pytest

from tests.compatibility.freeze import FLEET, SETTINGS
from tests.compatibility.frozen import FIRST, facts_of, install, query
from tests.support import Operator
from tests.support.identity import one_time_code
from tests.support.sessions import Session

KEY, SEED = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP", "5eed" * 20


def stored_secrets(server):
    return str(query(server, "SELECT data FROM mfa_authenticator"))


@pytest.fixture
def old(installation):
    """The first release's installation, not yet upgraded."""
    return install(FIRST, installation)


def give_root_an_authenticator(server):
    """As release 1.0 stored one."""
    for kind, data in {"totp": {"secret": KEY}, "recovery_codes": {"seed": SEED, "used_mask": 0}}.items():
        sql = """INSERT INTO mfa_authenticator (type, data, created_at, user_id)
            SELECT ?, ?, date_joined, id FROM store_user WHERE username = 'root'"""
        query(server, sql, kind, json.dumps(data))


def test_everyone_keeps_their_role_in_old_fleets_and_new_ones(old):
    roles = dict(query(old, "SELECT username, role FROM store_user"))
    admin = Operator(old, "root", "", facts_of(FIRST, old)["tokens"]["admin"])
    with old:
        assert dict(line.split()[:2] for line in old.cli("user", "list").stdout.splitlines()) == roles
        admin.put("fleets/later", {}).expect(201)
        token = old.cli("token", "create", "--user", "ben", "--scopes", "read,stop,resume").stdout.strip()
        ben = Operator(old, "ben", "", token)

        for fleet in (FLEET, "later"):
            ben.reauthorize(ben.post("trips", {"fleet": fleet, "subject": "agent:new"}).id).expect(200)
            ben.put(f"fleets/{fleet}", {}).expect(403)
        assert ben.post("kills").expect(201).json["fleet"] is None
        assert ben.get("audit", kind="user_created").results


def test_authenticators_are_encrypted_but_never_under_the_wrong_key(old):
    give_root_an_authenticator(old)
    old.env["BREAKER_AUDIT_KEY"] = "the key of some other installation, long enough to be taken"
    old.cli("user", "list")
    assert KEY in stored_secrets(old)

    old.env |= SETTINGS
    with old:
        assert KEY not in stored_secrets(old) and SEED not in stored_secrets(old)
        session = Session(Operator(old, "root", facts_of(FIRST, old)["password"], ""))
        assert session.get("/settings/").status == 302
        session.post("/accounts/login/code/", code=one_time_code(KEY)).expect(302)
        session.get("/settings/").expect(200)
