"""Reads a channel's address. No error repeats it, since most addresses are secrets."""

import ipaddress
import re
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from breaker.engine.errors import Invalid
from breaker.store.free_text import pasted
from breaker.store.models import Channel

if TYPE_CHECKING:
    from apprise import NotifyBase

LONGEST_URL = 2000

_SCHEME = re.compile(r"([a-z][a-z0-9+]{0,30})://", re.IGNORECASE)
_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?")
# Chat services hand out https:// addresses that take only their own format. Apprise reads most as they are.
_CHAT = re.compile(
    r"https://(?:hooks\.slack(?:-gov)?\.com|discord(?:app)?\.com|chat\.googleapis\.com|qyapi\.weixin\.qq\.com"
    r"|oapi\.dingtalk\.com|open\.feishu\.cn|open\.larksuite\.com|[\w.-]+\.api\.powerplatform\.com)(?::443)?/",
    re.IGNORECASE,
)
_REWRITES = (
    (re.compile(r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)", re.IGNORECASE), "dingtalk"),
    (re.compile(r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?", re.IGNORECASE), "feishu"),
    (re.compile(r"https://connect\.signl4\.com/webhook/(\w+)/?", re.IGNORECASE), "signl4"),
)
# On these hosts only such a path is for people. Any other may be a program's, and is a webhook.
_FOR_PEOPLE = re.compile(
    r"https://(?:[\w.-]+\.logic\.azure\.(?:com|us|cn)(?::443)?/workflows/[\w-]+/triggers/manual/paths/invoke/?\?.*sig="
    r"|connect\.signl4\.com/webhook/\w+/?$|alert\.victorops\.com/integrations/generic/\d+/alert/[\w-]+/[\w-]+/?$)",
    re.IGNORECASE,
)
# Discord's test builds hand out the same webhooks under hosts that Apprise does not know.
_DISCORD = re.compile(
    r"^https://(?:(?:ptb|canary)\.)?discord(?:app)?\.com/api(?:/v\d+)?/(?=webhooks/\d+/[\w-]+/?(?:\?|$))",
    re.IGNORECASE,
)


class Address(NamedTuple):
    url: str
    kind: Channel.Kind
    service: str  # safe to show


def read(text: str) -> Address:
    url = pasted(text)
    if len(url) > LONGEST_URL:
        raise _invalid(f"The address is longer than {LONGEST_URL} characters.")
    if not url.isprintable():
        raise _invalid("The address must be one line, with no control characters.")
    if not (scheme := _SCHEME.match(url)):
        raise _invalid("Give https://… or an Apprise URL, such as slack://A/B/C.")
    url = _DISCORD.sub("https://discord.com/api/", url)
    if scheme[1].lower() in ("http", "https") and not (_CHAT.match(url) or _FOR_PEOPLE.match(url)):
        return Address(url, Channel.Kind.WEBHOOK, f"Webhook to {_shown_host(url)}")
    for pattern, name in _REWRITES:
        if found := pattern.fullmatch(url):
            url = f"{name}://{found[1]}"
    return Address(url, Channel.Kind.APPRISE, str(plugin_for(url).service_name))


def plugin_for(url: str) -> "NotifyBase":
    """Apprise is imported here and no sooner: it and its plugins weigh more than the rest of a worker."""
    import apprise

    # No pool and no timer of Apprise's: the sender has a thread and a deadline for each channel.
    asset = apprise.AppriseAsset(
        app_id="Breaker",
        app_desc="Breaker",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        async_mode=False,
        service_timeout=0,
        pgp_autogen=False,
    )
    try:
        plugin = apprise.Apprise.instantiate(url, asset=asset)
    except Exception:  # some plugins' parsers raise, and would quote the address
        plugin = None
    if plugin is None:
        raise _invalid(_why_not(url))
    if any(isinstance(value, apprise.AppriseAttachment) and len(value) for value in vars(plugin).values()):
        raise _invalid("The address must not name a template or any other file on the server.")
    return plugin


def _why_not(url: str) -> str:
    from apprise.plugins import N_MGR

    scheme = url.partition(":")[0].lower()
    if scheme == "https":
        return "This is a chat service's host, but not the whole address of a webhook. Copy it again."
    if scheme == "msteams":
        return "Microsoft has retired msteams://. Make a Teams workflow, and give its address."
    if scheme not in N_MGR:
        return "Apprise knows no service by the name before ://. See https://appriseit.com/services/."
    service = N_MGR[scheme]
    if not service.enabled:
        return f"{service.service_name} needs a package that this server lacks. See {service.setup_url}."
    return f"This is not a complete address for {service.service_name}. See {service.setup_url}."


def _shown_host(url: str) -> str:
    """Only the end of a name: some services put the secret in its first part."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise _invalid("The address has a bad host or port.") from None
    try:
        return str(ipaddress.ip_address(host.partition("%")[0]))
    except ValueError:
        if not _HOST.fullmatch(host) or " " in url:
            raise _invalid("The address needs a host, and must not hold spaces.") from None
    labels = host.rstrip(".").split(".")
    return ("…" if len(labels) > 2 else "") + ".".join(labels[-2:])


def _invalid(detail: str) -> Invalid:
    return Invalid(detail, field="url")
