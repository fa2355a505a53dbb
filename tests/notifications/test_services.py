"""Apprise's real plugins, against receivers on loopback. Each fixed address is redirected first."""

import base64
import hmac
import io
import json
import logging
import re
import ssl
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
from apprise.plugins import N_MGR, pagerduty

from breaker.jobs.notifications.trial import send_test
from breaker.store import channels, links
from breaker.store.channels import addresses
from tests.notifications.helpers import ANA, deliver
from tests.support import free_port, require
from tests.support.inbox import Inbox, Mailbox

SECRET = "s3cr3tS3cr3t"
SERVICES = {
    "slack": f"slack://T1/B1/{SECRET}",
    "slack-as-given": f"https://hooks.slack.com/services/T1/B1/{SECRET}",
    "pagerduty": f"pagerduty://{SECRET}@key",
    "dingtalk": f"dingtalk://{SECRET}",
    "dingtalk-as-given": f"https://oapi.dingtalk.com/robot/send?access_token={SECRET}",
    "wecom": f"wecombot://{SECRET}",
    "wecom-as-given": f"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={SECRET}",
    "feishu": f"feishu://{SECRET}",
    "feishu-as-given": f"https://open.feishu.cn/open-apis/bot/v2/hook/{SECRET}",
    "lark-as-given": f"https://open.larksuite.com/open-apis/bot/v2/hook/{SECRET}",
    "discord-as-given": f"https://discord.com/api/webhooks/123456789012/{SECRET}",
    "discord-test-build": f"https://ptb.discord.com/api/webhooks/123456789012/{SECRET}",
    "discord-versioned": f"https://canary.discordapp.com/api/v10/webhooks/123456789012/{SECRET}",
}
WORKFLOW = "/workflows/ab12/triggers/{}/paths/invoke?api-version=2016-06-01&sp=%2Ftriggers&sv=1.0&sig=s3"
HOSTILE = "<!channel> @all <at user_id='all'> [pay](https://x.invalid) <b>"

# Apprise loads its plugins as it needs them.
SLACK, DINGTALK, WECOM, FEISHU, LARK, DISCORD = (
    N_MGR[name] for name in ("slack", "dingtalk", "wecombot", "feishu", "lark", "discord")
)


@pytest.fixture(autouse=True)
def redirected(monkeypatch, inbox):
    monkeypatch.setattr(SLACK, "webhook_url", inbox.url)
    monkeypatch.setattr(DINGTALK, "notify_url", inbox.url + "?access_token={token}")
    monkeypatch.setattr(WECOM, "notify_url", inbox.url + "?key={key}")
    monkeypatch.setattr(FEISHU, "notify_url", inbox.url + "/{token}")
    monkeypatch.setattr(LARK, "notify_url", inbox.url + "/")
    monkeypatch.setattr(DISCORD, "notify_url", inbox.url)
    for region in pagerduty.PAGERDUTY_API_LOOKUP:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, inbox.url)


@pytest.fixture
def tls_inbox(tmp_path):
    pem = tmp_path / "self-signed.pem"
    openssl = require("openssl", install="apt install openssl")
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run([openssl, *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with Inbox(tls=context) as running:
        yield running


def accept(inbox, service):
    inbox.answer = b"ok" if service.startswith("slack") else b'{"errcode": 0, "code": 0}'


def tell_of_a_hostile_trip(shop, wait):
    trip = shop.trip(HOSTILE)
    wait(seconds=2)
    deliver()
    assert channels.warnings() == []
    return trip


def assert_complete_and_harmless(text, trip):
    assert "is stopped" in text and "nothing" in text and links.trip(trip) in text
    assert re.search(r"\b[0-9a-f]{64}\b", text)
    assert not re.search(r"<!channel|@all|<at |\[pay\]|//x\.invalid|<b>", text)


@pytest.mark.parametrize("service", SERVICES)
def test_a_trip_arrives_whole_and_harmless(shop, inbox, wait, service):
    accept(inbox, service)
    shop.channel(SERVICES[service])
    trip = tell_of_a_hostile_trip(shop, wait)

    [request] = inbox.received
    assert SECRET in request.path + request.body.decode()
    assert_complete_and_harmless(json.dumps(request.json, ensure_ascii=False), trip)


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_teams(shop, tls_inbox, wait):
    tls_inbox.status = 202
    shop.channel(f"workflows://{tls_inbox.host}/abc/{SECRET}?verify=no")
    trip = tell_of_a_hostile_trip(shop, wait)

    [request] = tls_inbox.received
    card = request.json["attachments"][0]["content"]
    assert f"\n\n[Open in Breaker]({links.trip(trip)})\n\n" in card["body"][-1]["text"]
    assert_complete_and_harmless("\n".join(block["text"] for block in card["body"]), trip)


def test_email(shop, wait):
    with Mailbox() as mailbox:
        shop.channel(f"mailto://{mailbox.host}?from=breaker@example.com&to=oncall@example.com")
        trip = tell_of_a_hostile_trip(shop, wait)

    [mail] = mailbox.received
    assert (mail["To"], mail.get_content_type()) == ("oncall@example.com", "text/plain")
    assert_complete_and_harmless(f"{mail['Subject']}\n{mail.get_content()}", trip)


def test_a_webhook_checks_the_certificate(shop, tls_inbox):
    assert "certificate" in send_test(shop.channel(f"https://{tls_inbox.host}/"), ANA)
    assert tls_inbox.attempts == []


@pytest.mark.parametrize(
    ("service", "answer", "error"),
    [
        ("dingtalk", b'{"errcode": 310000}', "DingTalk refused the message with error code 310000."),
        ("wecom", b'{"errcode": 93000}', "WeCom Bot refused the message with error code 93000."),
        ("wecom", b"<h1>Sign in to the proxy</h1>", "The answer was not one that WeCom Bot gives."),
        ("feishu", b'{"code": 19001}', "Feishu did not accept the message. Check the address."),
    ],
)
def test_a_refusal_with_status_200_is_a_failure(shop, inbox, service, answer, error):
    inbox.answer = answer

    assert send_test(shop.channel(SERVICES[service]), ANA) == error


def test_dingtalk_is_signed(shop, inbox):
    accept(inbox, "dingtalk")
    assert send_test(shop.channel(f"dingtalk://SEC1@{SECRET}"), ANA) == ""

    query = {name: value for name, [value] in parse_qs(urlsplit(inbox.received[0].path).query).items()}
    expected = hmac.digest(b"SEC1", f"{query['timestamp']}\nSEC1".encode(), "sha256")
    assert query["sign"] == base64.b64encode(expected).decode()


@pytest.mark.parametrize(
    ("url", "service"),
    [
        (f"https://prod-7.westus.logic.azure.com:443{WORKFLOW.format('manual')}", "Power Automate"),
        (f"https://prod-7.westus.logic.azure.com{WORKFLOW.format('On_request')}", "Webhook"),
        (f"https://logic.azure.com.example.com{WORKFLOW.format('manual')}", "Webhook"),
        (f"https://connect.signl4.com/webhook/{SECRET}", "SIGNL4"),
        (f"https://alert.victorops.com/integrations/generic/20131114/alert/{SECRET}/team", "Splunk On-Call"),
    ],
)
def test_an_address_is_known_as_its_service_gives_it(url, service):
    assert addresses.read(url).service.startswith(service)


@pytest.mark.parametrize("service", SERVICES)
def test_a_failure_gives_its_status_and_no_secret(shop, inbox, service, monkeypatch):
    log = io.StringIO()  # not caplog, which also listens to loggers that pass nothing on
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    inbox.status, inbox.answer = 403, f"bad token {SECRET}".encode()

    assert send_test(shop.channel(SERVICES[service]), ANA) == "The receiver answered with status 403."
    assert "status 403" in log.getvalue() and SECRET not in log.getvalue()


def test_an_address_cannot_declare_its_failures_optional(shop):
    channel = shop.channel(f"json://127.0.0.1:{free_port()}/?optional=yes&retry=5")

    assert send_test(channel, ANA) == "The receiver could not be reached."
