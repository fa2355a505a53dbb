"""Sends every form of the console twice. A form that is not in `SENT` fails the tests at the end."""

import re
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import resolve

import dashboard
from breaker.engine.commands import SYSTEM, Actor, Reauthorize, StartProbe
from breaker.store import channels, decisions, kills, upstreams
from breaker.store.accounts import members, tokens, users
from dashboard.access.password_links import link_for
from tests.support import policy
from tests.support.forms import Page
from tests.support.identity import one_time_code
from tests.support.inbox import Inbox
from tests.support.stored import StoredFleet

PASSWORD, NEW_PASSWORD = "tangerine lighthouse", "marmalade semaphore"
SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
RULES = (
    "name: failing, signal: errors, limit: 0",
    "name: budget, signal: spend, limit: 5, approvals: 2",
    "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold, approvals: 2",
)
WHY = {"reason": "fixed"}
NEW_POLICY = {"policy": policy(*RULES[:2])}
# What a request changes though it does nothing: a fleet's stamp moves whenever it is locked.
BOOKKEEPING = {"CacheEntry", "Session", "Fleet"}


class Sent(NamedTuple):
    page: str
    button: str
    typed: dict = {}
    by: str = "root"  # or "mia", who has an authenticator; or a stranger
    after: tuple = ()  # the button and fields of the step that leads to the form


FAILING, BUDGET = (f"/trips/group/?fleet=main&rule={rule}" for rule in ("failing", "budget"))
SIGN_IN = ("Sign in", {"login": "mia", "password": PASSWORD})
SENT = [
    Sent("/", "Kill all fleets"),
    Sent("/", "Acknowledge"),
    Sent("/kills/", "Kill it", {"kind": "agent", "name": "x"}),
    Sent("/kills/{kill}/release/", "Release the kill", WHY),
    Sent("/trips/pause/", "Pause it", {"kind": "agent", "name": "x"}),
    Sent("/agents/detail/?name=payer", "Pause payer"),
    Sent("/agents/detail/?name=payer", "Kill agent payer"),
    Sent("/trips/{probed}/", "End the probe"),
    *(Sent(page, verb, WHY) for page in ("/trips/{failed}/", FAILING) for verb in ("Probe", "Ack")),
    *(Sent(page, verb, WHY) for page in ("/trips/{spent}/", BUDGET) for verb in ("Approve", "Probe")),
    *(Sent(page, "Re-authorize", WHY | {"only_passed": ""}) for page in ("/trips/{failed}/", FAILING)),
    Sent("/holds/{hold}/", "Approve this call", WHY),
    Sent("/holds/{hold}/", "Deny this call"),
    Sent("/policy/edit/", "Review changes", NEW_POLICY),
    Sent("/policy/edit/", "Edit the YAML", after=("Review changes", NEW_POLICY)),
    Sent("/policy/edit/", "Save version", WHY, after=("Review changes", NEW_POLICY)),
    Sent("/policy/rules/add/", "Review changes", {"name": "more", "signal": "actions", "limit": "9"}),
    Sent("/policy/rules/change/?rule=budget", "Save version", after=("Review changes", {"limit": "9"})),
    Sent("/policy/rules/change/?rule=budget", "Review changes", {"limit": "9"}),
    Sent("/policy/rules/remove/?rule=wires", "Save version"),
    Sent("/readiness/", "Drill main"),
    Sent("/readiness/", "Save the schedule", {"every_hours": "24"}),
    Sent("/settings/", "Create fleet", {"fleet": "other"}),
    Sent("/settings/fleets/main/", "Create token"),
    Sent("/settings/fleets/main/", "Revoke"),
    Sent("/settings/fleets/main/", "Save member", {"user": "mia", "role": "admin"}),
    Sent("/settings/fleets/main/", "Remove mia"),
    Sent("/settings/tokens/", "Create token", {"name": "laptop", "scopes": "read"}),
    Sent("/settings/people/", "Add person", {"username": "sam"}),
    Sent("/settings/people/{mia}/", "Save mia", {"role": "oncall"}),
    Sent("/settings/people/{mia}/", "Reset the password"),
    Sent("/settings/people/{mia}/", "Remove the authenticator"),
    Sent("/settings/upstreams/", "Add upstream", {"name": "second", "url": "{inbox}"}),
    Sent("/settings/upstreams/{upstream}/", "Create a token"),
    Sent("/settings/upstreams/{upstream}/", "Delete"),
    Sent("/settings/upstreams/{upstream}/edit/", "Save upstream", {"key": "made-up"}),
    Sent("/settings/channels/", "Add channel", {"url": "{inbox}/second"}),
    Sent("/settings/channels/", "Send a test"),
    Sent("/settings/channels/", "Delete"),
    Sent("/accounts/", "Sign out"),
    Sent("/accounts/login/", "Sign in", {"login": "root", "password": PASSWORD}, by=""),
    Sent("/accounts/login/", "Sign in", {"code": "{code}"}, by="", after=SIGN_IN),
    Sent("/accounts/login/", "Start again", by="", after=SIGN_IN),
    Sent("{invitation}", "Set password", {"password1": PASSWORD, "password2": PASSWORD}, by=""),
    Sent(
        "/accounts/password/",
        "Change password",
        {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD},
    ),
    Sent("/accounts/confirm/", "Confirm password", {"password": PASSWORD}),
    Sent("/accounts/confirm/code/", "Confirm code", {"code": "{code}"}, by="mia"),
    Sent("/accounts/totp/", "Add authenticator", {"code": "{code}"}),
    Sent("/accounts/totp/remove/", "Remove authenticator", by="mia"),
    Sent("/accounts/recovery-codes/new/", "Replace recovery codes", by="mia"),
]


@pytest.fixture
def world(db):
    """One of everything that a form can act on."""
    fleet = StoredFleet(*RULES)
    root, mia = (users.create(name, "admin", PASSWORD, SYSTEM) for name in ("root", "mia"))
    browsers = {"": Client(), root.username: Client(), mia.username: Client()}
    for name in ("root", "mia"):
        browsers[name].post("/accounts/login/", {"login": name, "password": PASSWORD})
        browsers[name].post("/accounts/confirm/", {"password": PASSWORD})
    TOTP.activate(mia, SECRET)
    RecoveryCodes.activate(mia)
    members.set_role(fleet.row, mia, "viewer", SYSTEM)
    tokens.create_for_agents(fleet.row, SYSTEM)
    fleet.report("payer")
    failed, probed = (fleet.report(agent, error="boom").stops[0].trip for agent in ("a", "b"))
    spent = fleet.ask("c", cost=6).trip
    decisions.decide(StartProbe(trip=probed, by=Actor("mia"), reason="trying"))
    decisions.decide(Reauthorize(trip=spent, by=Actor("mia"), reason="month end", grant={"budget": 9}))
    with Inbox() as inbox:
        channels.create(fleet.row, inbox.url, SYSTEM)
        names = {"failed": failed, "probed": probed, "spent": spent, "mia": mia.id, "inbox": inbox.url}
        names["hold"] = fleet.ask("payer", "wire").hold
        names["kill"] = kills.engage(Actor("monitor"), "main", "run:old")[0].id
        names["upstream"] = upstreams.save(fleet.row, "gpt", SYSTEM, api="openai", url=inbox.url)[0].id
        names["invitation"] = urlsplit(link_for(users.create("new", "viewer", None, SYSTEM))).path
        yield SimpleNamespace(names=names, browsers=browsers, inbox=inbox)


def page_of(response):
    return Page(response.wsgi_request.get_full_path(), response.text)


def reach(sent, world):
    """A browser of its own, and the response that holds the form."""
    browser = Client()
    browser.cookies = deepcopy(world.browsers[sent.by].cookies)
    response = browser.get(sent.page.format(**world.names), follow=True)
    if sent.after:
        button = page_of(response).button(sent.after[0])
        response = browser.post(button.action, button.fields(**sent.after[1]), follow=True)
    return browser, response


def everything_stored(world):
    models = (one for one in apps.get_models() if one.__name__ not in BOOKKEEPING)
    return {one.__name__: list(one.objects.values_list()) for one in models}, len(world.inbox.attempts)


def faults_when_sent_twice(sent, world):
    browser, response = reach(sent, world)
    secret = getattr(response.context.get("form"), "secret", SECRET)
    names = world.names | {"code": one_time_code(secret)}
    button = page_of(response).button(sent.button)
    typed = {key: re.sub(r"{(\w+)}", lambda found: names[found[1]], text) for key, text in sent.typed.items()}
    cookies = deepcopy(browser.cookies)

    def tap():
        browser.cookies = deepcopy(cookies)  # the first answer never reached the browser
        shown = browser.post(button.action, button.fields(**typed), follow=True)
        return shown, everything_stored(world)

    (first, stored), (second, stored_again) = tap(), tap()
    checks = {
        "was refused": first.status_code != 200 or "errorlist" in first.text,
        "acted twice": stored_again != stored,
        "led elsewhere": (second.status_code, second.redirect_chain) != (200, first.redirect_chain),
        f"said {told(first)}, then {told(second)}": told(second) != told(first),
    }
    return [f"{sent.button} on {sent.page} {fault}" for fault, found in checks.items() if found]


def told(response):
    """The page's messages, and the secret that it shows."""
    return re.findall(
        r'role="(?:status|alert)">([^<\n]+)|data-shown-once.*?<code>(.*?)<', response.text, re.DOTALL
    )


def kind_of(button):
    """Its route, and which of a form's buttons it is."""
    name, value = button.attributes.get("name"), button.attributes.get("value", "")
    verb = value.partition(":")[0] if name in ("verb", "step") else ""
    return resolve(urlsplit(button.action).path).view_name, verb


def undone_afterwards(items):
    for item in items:
        with transaction.atomic():
            yield item
            transaction.set_rollback(True)


def crawl(browser):
    """One page for each route that links lead to."""
    waiting, seen = ["/"], set()
    while waiting:
        address = urlsplit(path := waiting.pop())
        if address.netloc or address.path.startswith(("/static/", "/api/")) or "export" in path:
            continue
        if (route := resolve(address.path).view_name) not in seen:
            seen.add(route)
            yield (response := browser.get(path, follow=True))
            waiting += page_of(response).links


def test_every_form_sent_twice_acts_once_and_shows_the_same(world):
    assert [fault for sent in undone_afterwards(SENT) for fault in faults_when_sent_twice(sent, world)] == []


def test_no_form_is_left_out_and_none_lets_enter_choose(world):
    known, responses = set(), list(crawl(world.browsers["root"]))
    for sent in undone_afterwards(SENT):
        responses.append(reach(sent, world)[1])
        known.add(kind_of(page_of(responses[-1]).button(sent.button)))
    pages = [page_of(response) for response in responses]

    assert {kind_of(button) for page in pages for button in page.buttons} == known
    folder = Path(dashboard.__file__).parent / "templates"
    with_forms = {
        str(one.relative_to(folder)) for one in folder.rglob("*.html") if 'method="post"' in one.read_text()
    }
    assert with_forms <= {one.name for response in responses for one in response.templates}
    for page in pages:
        for button in page.buttons:
            has_choice = sum(one.form is button.form for one in page.buttons) > 1
            assert button.form.ignores_enter or not (has_choice and button.form.has_line_field), button.text
