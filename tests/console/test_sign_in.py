from datetime import timedelta
from urllib.parse import urlencode, urlsplit

import pytest
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.contrib.auth.tokens import default_token_generator
from django.db import OperationalError
from django.test import Client, RequestFactory
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.store import audit
from breaker.store.accounts import second_factors, sign_ins, tokens, users
from breaker.store.models import AuditEntry, CacheEntry
from dashboard.access.password_links import link_for
from dashboard.access.sources import source_of
from tests.support import concurrently
from tests.support.identity import one_time_code

PASSWORD = "tangerine lighthouse"
SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
LIMITED = "Too many failed attempts"


@pytest.fixture
def ana(db):
    return users.create("ana", "oncall", PASSWORD, SYSTEM)


def attempt(client, password=PASSWORD, name="ana", **extra):
    return client.post("/accounts/login/", {"login": name, "password": password}, **extra)


def is_signed_in(client):
    return client.get("/accounts/").status_code == 200


def changes():
    return [
        entry.data["changes"] for entry in AuditEntry.objects.filter(kind="user_changed").order_by("number")
    ]


@pytest.mark.parametrize("name", ["ana", " Ana ", "ＡＮＡ"])
def test_a_name_is_read_as_people_type_it(client, ana, name):
    assert attempt(client, name=name).url == "/"


def test_signing_in_never_leads_to_another_site(client, ana):
    form = {"login": "ana", "password": PASSWORD}
    assert client.post("/accounts/login/", form | {"next": "https://example.com/"}).url == "/"
    assert Client().post("/accounts/login/", form | {"next": "/kills/"}).url == "/kills/"


def test_nor_when_any_host_is_allowed(client, ana, settings):
    settings.ALLOWED_HOSTS = ["*"]
    form = {"login": "ana", "password": PASSWORD, "next": "https://example.com/"}
    assert client.post("/accounts/login/", form).url == "/"


def test_five_failures_stop_that_source_and_no_other(ana):
    stranger = Client(REMOTE_ADDR="192.0.2.1")
    for name in ["ana", "ANA", " ana", "ａna", "Ana"]:
        assert "do not match" in attempt(stranger, "guess", name).text

    assert LIMITED in attempt(stranger).text
    assert attempt(Client(REMOTE_ADDR="192.0.2.2")).url == "/"
    CacheEntry.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert attempt(stranger).url == "/"


def test_one_source_cannot_try_name_after_name(client, ana):
    answers = [attempt(client, "guess", f"user{number}").text for number in range(21)]

    assert [LIMITED in answer for answer in answers] == [False] * 20 + [True]


def test_a_known_browser_gets_in_from_the_address_that_failed(client, ana):
    attempt(client)
    client.post("/accounts/logout/")
    for _ in range(25):
        attempt(Client(), "guess")

    assert LIMITED in attempt(Client()).text
    assert attempt(client).url == "/"


def test_being_known_as_one_user_buys_no_guesses_at_another(client, ana):
    users.create("vic", "viewer", PASSWORD, SYSTEM)
    for _ in range(5):
        attempt(Client(), "guess")
    attempt(client, name="vic")
    client.post("/accounts/logout/")

    assert LIMITED in attempt(client).text


@pytest.mark.parametrize(
    ("proxies", "forwarded", "source"),
    [
        (0, "192.0.2.1", "10.0.0.9"),
        (1, "", "10.0.0.9"),
        (1, "192.0.2.1", "192.0.2.1"),
        (1, "198.51.100.7, 192.0.2.1", "192.0.2.1"),
        (2, "198.51.100.7,192.0.2.1, 10.0.0.8", "192.0.2.1"),
        (3, "192.0.2.1", "192.0.2.1"),
        (1, "192.0.2.1:51234", "192.0.2.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "[2001:db8::7]:443", "2001:db8::/64"),
        (1, "2001:db8::8", "2001:db8::/64"),
        (1, "nonsense", "unknown"),
    ],
)
def test_only_what_the_proxies_wrote_is_believed(settings, proxies, forwarded, source):
    settings.BREAKER_PROXIES = proxies
    request = RequestFactory().get("/", REMOTE_ADDR="10.0.0.9", HTTP_X_FORWARDED_FOR=forwarded)

    assert source_of(request) == source


def test_the_limit_holds_across_processes_behind_a_proxy(any_installation):
    any_installation.env["BREAKER_PROXIES"] = "1"
    any_installation.workers = 2
    with any_installation as server:
        person = server.operator

        def post(password, address):
            token = "x" * 32
            form = urlencode({"login": person.name, "password": password, "csrfmiddlewaretoken": token})
            headers = {
                "Content-Type": "application/x-www-form-urlencoded",
                "Cookie": f"breaker_csrf={token}",
                "X-Forwarded-For": address,
            }
            return server.request("POST", "/accounts/login/", form.encode(), headers=headers)

        answers = concurrently(lambda _: post("guess", "192.0.2.1").expect(200), range(8))
        answers += [post("guess", "192.0.2.1") for _ in range(5)]

        assert sum("do not match" in answer.text for answer in answers) == 5
        assert LIMITED in post(person.password, "192.0.2.1").text
        post(person.password, "192.0.2.2").expect(302)


def test_a_password_alone_is_not_enough_once_there_is_an_authenticator(client, ana):
    TOTP.activate(ana, SECRET)

    assert attempt(client).url == "/accounts/login/code/"
    assert not is_signed_in(client)


def test_a_code_works_once(ana):
    TOTP.activate(ana, SECRET)
    recovery_code = RecoveryCodes.activate(ana).get_unused_codes()[0]
    for code in (one_time_code(SECRET), recovery_code):
        first, second = Client(), Client()
        for client in (first, second):
            attempt(client)
            client.post("/accounts/login/code/", {"code": f"{code[:3]} {code[3:]}"})

        assert (is_signed_in(first), is_signed_in(second)) == (True, False)
    assert changes() == [{"recovery_codes": "used"}]


def test_codes_cannot_be_guessed_from_many_addresses(ana):
    TOTP.activate(ana, SECRET)
    for number, code in enumerate(["nope"] * 5 + [one_time_code(SECRET)]):
        client = Client(REMOTE_ADDR=f"192.0.2.{number}")
        attempt(client)
        answer = client.post("/accounts/login/code/", {"code": code})

    assert LIMITED in answer.text


@pytest.mark.django_db(transaction=True)
def test_an_authenticator_keeps_its_key_on_a_reload_is_encrypted_and_is_logged(client, ana):
    attempt(client)
    client.post("/accounts/confirm/", {"password": PASSWORD})
    secret = client.get("/accounts/totp/").context["form"].secret
    assert client.get("/accounts/totp/").context["form"].secret == secret
    client.post("/accounts/totp/", {"code": one_time_code(secret)})
    assert "Save them now" in client.get("/accounts/recovery-codes/").text
    assert "shown once" in client.get("/accounts/recovery-codes/").text
    stored = [factor.data.get("secret") or factor.data["seed"] for factor in Authenticator.objects.all()]
    assert [value.partition(":")[0] for value in stored] == ["encrypted"] * 2 and secret not in str(stored)
    for page in ("confirm/code", "recovery-codes/new", "totp/remove"):
        assert client.get(f"/accounts/{page}/").status_code == 200
    client.post("/accounts/recovery-codes/new/")
    client.post("/accounts/totp/remove/")

    assert changes() == [{"totp": "added"}, {"recovery_codes": "replaced"}, {"totp": "removed"}]


def test_a_new_password_ends_other_sessions_and_is_logged(client, ana):
    elsewhere, new = Client(), "marmalade semaphore"
    attempt(client)
    attempt(elsewhere)

    client.post("/accounts/password/", {"oldpassword": PASSWORD, "password1": new, "password2": new})

    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)
    assert changes() == [{"password": "changed"}]


def test_a_live_update_with_a_replaced_session_leaves_the_cookie_alone(client, db, settings):
    client.cookies[settings.SESSION_COOKIE_NAME] = "replaced" * 4

    response = client.get("/status/", headers={"HX-Request": "true"})

    assert (response.status_code, list(response.cookies)) == (401, [])


def test_a_reset_link_does_not_pass_the_authenticator(client, client_as, ana):
    TOTP.activate(ana, SECRET)
    admin = client_as("admin")
    replaced, link = (admin.post(f"/settings/people/{ana.id}/reset/").context["link"] for _ in range(2))

    assert "no longer works" in client.get(urlsplit(replaced).path).text
    form = client.get(urlsplit(link).path).url
    answer = client.post(form, {"password1": PASSWORD, "password2": PASSWORD})
    assert answer.url == "/accounts/login/code/" and not is_signed_in(client)


def test_sign_ins_are_logged_without_what_was_typed(client_as, ana, caplog):
    TOTP.activate(ana, SECRET)
    link = client_as("admin").post("/settings/people/", {"username": "bo", "role": "viewer"}).context["link"]
    client = Client(REMOTE_ADDR="192.0.2.1")

    attempt(client, "ana", name=PASSWORD)
    attempt(client, "guess", name=" Ana")
    attempt(client)
    for code in ("nope", one_time_code(SECRET)):
        client.post("/accounts/login/code/", {"code": code})
    client.post("/accounts/logout/")
    client.post(client.get(urlsplit(link).path).url, {"password1": PASSWORD, "password2": PASSWORD})

    assert [(line.event, line.message) for line in caplog.records] == [
        ("sign_in_failed", "Someone from 192.0.2.1: failed to sign in (unknown name)"),
        ("sign_in_failed", "ana from 192.0.2.1: failed to sign in (wrong password)"),
        ("sign_in_failed", "ana from 192.0.2.1: failed to sign in (wrong code)"),
        ("signed_in", "ana from 192.0.2.1: signed in with a password and an authenticator"),
        ("signed_out", "ana from 192.0.2.1: signed out"),
        ("signed_in", "bo from 192.0.2.1: signed in with a reset link"),
    ]
    entries = AuditEntry.objects.filter(kind__startswith="sign").order_by("number")
    assert [(entry.kind, entry.actor, *entry.data.values()) for entry in entries] == [
        ("sign_in_failed", "system", None, "192.0.2.1", "unknown name"),
        ("sign_in_failed", "system", "ana", "192.0.2.1", "wrong password"),
        ("sign_in_failed", "system", "ana", "192.0.2.1", "wrong code"),
        ("signed_in", "ana", "192.0.2.1", "a password and an authenticator"),
        ("signed_in", "bo", "192.0.2.1", "a reset link"),
    ]


def test_a_flood_of_failures_adds_a_bounded_number_of_entries_and_hides_no_wrong_code(db, monkeypatch):
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    for number in range(200):
        sign_ins.record_failure(f"user{number // 10}", f"192.0.2.{number}", "wrong password")
    sign_ins.record_failure("user0", "192.0.2.1", "wrong code")
    now += clock.HOUR
    sign_ins.record_failure("user9", "192.0.2.1", "wrong password")

    logged = [entry.data for entry in AuditEntry.objects.order_by("number")]
    assert [one["user"] for one in logged] == [*(f"user{n // 5}" for n in range(20)), "user0", "user9"]
    assert [index for index, one in enumerate(logged) if "note" in one] == [4, 9, 14, 19]


def test_an_audit_log_that_cannot_be_written_keeps_nobody_from_the_kill_switch(client, ana, monkeypatch):
    def fail(*_):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(audit, "append", fail)

    assert "do not match" in attempt(client, "guess").text
    assert attempt(client).url == "/"


def test_a_deactivated_user_is_told_so(client, ana):
    users.change(ana, SYSTEM, active=False)

    assert "deactivated" in attempt(client, follow=True).text
    assert not is_signed_in(client)


def test_reactivation_revives_no_session_or_token(client, ana):
    attempt(client)
    _, secret = tokens.create_for_user(ana, ["read"], SYSTEM)

    users.change(ana, SYSTEM, active=False)
    users.change(ana, SYSTEM, active=True)

    assert not is_signed_in(client) and tokens.find(secret) is None
    assert attempt(client).url == "/" and is_signed_in(client)


def works(link):
    return Client().get(urlsplit(link).path).status_code == 302


def test_an_invitation_outlives_a_new_address_but_not_its_use(client, db):
    bo = users.create("bo", "viewer", None, SYSTEM, "bo@exmaple.com")
    link = link_for(bo)
    users.change(bo, SYSTEM, email="bo@example.com")

    client.post(client.get(urlsplit(link).path).url, {"password1": PASSWORD, "password2": PASSWORD})

    assert is_signed_in(client) and not works(link)


def test_a_deactivation_ends_an_invitation_for_good(client_as):
    bo = users.create("bo", "viewer", None, SYSTEM)
    from_the_release = (
        f"/accounts/password/{user_pk_to_url_str(bo)}-{default_token_generator.make_token(bo)}/"
    )
    links = [link_for(bo), from_the_release]
    assert all(map(works, links))

    for active in (False, True):
        users.change(bo, SYSTEM, active=active)
        assert not any(map(works, links))
        assert works(link_for(bo)) == active


def test_removing_an_authenticator_between_the_two_steps_leads_back_to_the_first(client, ana):
    TOTP.activate(ana, SECRET)
    attempt(client)
    users.remove_second_factor(ana, SYSTEM)

    page = client.get("/accounts/login/", follow=True)

    assert "Your authenticator was removed" in page.text and not is_signed_in(client)
    assert attempt(client).url == "/"


def test_a_key_stored_under_a_lost_audit_key_lets_nobody_in_and_says_why(client, client_as, ana, settings):
    TOTP.activate(ana, SECRET)
    RecoveryCodes.activate(ana)
    settings.BREAKER_AUDIT_KEY = "a replacement for the lost one"
    attempt(client)

    page = client.post("/accounts/login/code/", {"code": one_time_code(SECRET)})

    assert "Ask an administrator to remove it" in page.text and not is_signed_in(client)
    assert second_factors.locked_out() == ["ana"]
    assert is_signed_in(client_as("oncall", "ana"))
