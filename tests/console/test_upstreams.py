import html
import re

import pytest

from breaker.engine.commands import SYSTEM
from breaker.store import fleets, upstreams
from breaker.store.models import Membership, Upstream, User
from breaker.store.models.users import NO_ROLE
from tests.support.provider import Provider
from tests.support.sessions import Session

LIST = "/settings/upstreams/"
KEY = "made-up-provider-key"
FORM = {"name": "claude", "api": "anthropic", "url": "http://127.0.0.1:9", "tools": "ask"}


@pytest.fixture
def claude(db):
    fleet = fleets.save("shop", None, SYSTEM).fleet
    return upstreams.save(
        fleet, "claude", SYSTEM, api="anthropic", url=FORM["url"], key=KEY, headers={"A": KEY}
    )[0]


def test_an_admin_adds_an_upstream_copies_a_block_and_sees_the_first_call(open_console, server, fleet):
    console = open_console(server, server.admin).go(f"{LIST}?fleet={fleet.name}")
    page = console.page
    console.sees("has no upstream yet")

    page.get_by_label("Name").fill("GPT")
    page.get_by_label("Address").fill("127.0.0.1:9")
    page.get_by_label("The provider's key").fill(KEY)
    console.press("Add upstream")
    console.sees("must start with https://")
    assert KEY not in page.content()
    console.check(status=400)

    page.get_by_label("Address").fill(f"{server.url}/nothing/v1")
    page.get_by_label("The provider's key").fill(KEY)
    console.press("Add upstream")
    console.sees("No call has arrived yet")
    console.press("Create a token")
    token, codex, sdk = page.locator(".snippet code").all_inner_texts()
    assert all(token in text and f"{server.url}/proxy/gpt" in text for text in (codex, sdk))
    assert KEY not in page.content()
    console.check()

    server.request("POST", "/proxy/gpt/chat/completions", {"model": "gpt-4o", "messages": []}, token=token)
    console.sees("The first call arrived")
    console.sees(token)

    console.press("Change settings")
    console.check()
    console.press("Save upstream")
    console.press(f"Upstreams of {fleet.name}")
    console.sees("Connected")
    console.check()
    console.press("gpt")
    console.press("Delete…")
    console.press("Delete gpt")
    console.sees("has no upstream yet")


@pytest.mark.parametrize("key", [KEY, ""], ids=["its own key", "the client's key"])
@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_the_block_for_an_sdk_works_as_it_is_copied(server, fleet, monkeypatch, api, key):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "made-up-own-key")
    session, pasted = Session(server.admin), {}
    with Provider() as provider:
        settings = {"api": api, "url": provider.url, "key": key}
        server.admin.put(f"fleets/{fleet.name}/upstreams/model", settings).expect(201)
        [path] = re.findall(r"/settings/upstreams/\d+/", session.get(f"{LIST}?fleet={fleet.name}").text)
        [block] = re.findall(r"(from \w+ import .*?)</code>", session.get(path).text, re.DOTALL)
        exec(html.unescape(block).replace("YOUR_TOKEN", fleet.token), pasted)
        with pasted["client"] as client:
            assert str(client.base_url).startswith(server.url)
            calls = client.messages if api == "anthropic" else client.chat.completions
            calls.create(model="any", max_tokens=9, messages=[{"role": "user", "content": "Hello."}])

    [request] = provider.received
    assert (key or "made-up-own-key") in str(request.headers) and fleet.token not in str(request.headers)


def test_gemini_cli_is_told_to_sign_in_with_a_key(client_as, claude):
    gemini, _ = upstreams.save(claude.fleet, "gemini", SYSTEM, api="gemini", url=FORM["url"], key=KEY)
    page = html.unescape(client_as("viewer").get(f"{LIST}{gemini.id}/").text)

    assert '"selectedType": "gemini-api-key"' in page and "GEMINI_API_KEY=YOUR_TOKEN" in page


def test_empty_fields_keep_the_secrets_and_the_boxes_remove_them(client_as, claude):
    client, path = client_as("admin"), f"{LIST}{claude.id}/edit/"

    assert client.post(path, FORM | {"passes": "/files*\r\n/batches"}).status_code == 302
    saved = Upstream.objects.get()
    assert (upstreams.secrets_of(saved).key, saved.header_names) == (KEY, ["a"])
    assert saved.passes == ["/files*", "/batches"]
    moved = client.post(path, FORM | {"url": "http://127.0.0.1:10", "headers": f"A: {KEY}"}).text
    assert "A new url needs the key again" in moved and KEY not in moved
    client.post(path, FORM | {"remove_key": "on", "remove_headers": "on"})
    assert Upstream.objects.get().encrypted == ""


def test_adding_never_replaces_an_upstream(client_as, claude):
    answer = client_as("admin").post(LIST, FORM | {"name": "Claude", "key": "other"})

    assert "already has an upstream" in answer.text
    assert upstreams.secrets_of(Upstream.objects.get()).key == KEY


def test_a_fleets_admin_makes_tokens_but_changes_no_upstream(client, claude):
    user = User.objects.create(username="lee", role=NO_ROLE)
    Membership.objects.create(user=user, fleet=claude.fleet, role="admin")
    client.force_login(user)
    path = f"{LIST}{claude.id}/"

    assert "bka_" in client.post(path).text
    assert "Change settings" not in client.get(path).text
    for changing in (LIST, f"{path}edit/", f"{path}delete/"):
        assert client.post(changing, FORM | {"name": "other"}).status_code == 403
    assert Upstream.objects.get().updated_at == claude.updated_at
