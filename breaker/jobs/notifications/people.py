"""Sends a message to people, through Apprise."""

import json
import re
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias
from urllib.parse import unquote

from breaker.engine.errors import Invalid
from breaker.jobs.notifications import transport
from breaker.jobs.notifications.transport import Undelivered
from breaker.store.channels import Credentials, addresses

if TYPE_CHECKING:
    from apprise import NotifyBase

Tone: TypeAlias = Literal["info", "success", "warning", "failure"]

_STATUS = re.compile(r"(?:error=|failed: )([1-5]\d\d)\b")


class Message(NamedTuple):
    """Plain text, in which whatever an agent wrote has been made harmless."""

    title: str
    lines: list[str]
    url: str
    footer: str
    tone: Tone

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [*self.lines, self.url, self.footer]))

    @property
    def markdown(self) -> str:
        """Apprise's own conversion would escape the link, and Teams would run the lines together."""
        return "\n\n".join([*self.lines, f"[Open in Breaker]({self.url})", self.footer])

    def send(self, to: Credentials) -> None:
        plugin = plugin_at(to)
        _OWN_SENDERS.get(type(plugin).__name__, through_apprise)(plugin, self)


def plugin_at(to: Credentials) -> "NotifyBase":
    try:
        return addresses.plugin_for(to.url)
    except Invalid as error:  # an upgrade has dropped the service
        raise Undelivered(error.detail) from None


def through_apprise(plugin: "NotifyBase", message: Message) -> None:
    import apprise

    plugin.optional, plugin.retry = False, 0  # a failure must show, and the outbox does the retrying
    body, form = message.text, apprise.NotifyFormat.TEXT
    if plugin.resolve_format(form) == apprise.NotifyFormat.MARKDOWN:
        body, form = message.markdown, apprise.NotifyFormat.MARKDOWN
    result = apprise.Apprise(plugin, asset=plugin.asset).notify(body, message.title, message.tone, form)
    if result:
        return
    said = " ".join(line.message for line in result.logs())
    if status := _STATUS.search(said):
        raise transport.refusal(int(status[1]))
    if "connection error" in said.lower():
        raise Undelivered(transport.NO_CONNECTION)
    raise Undelivered(f"{plugin.service_name} did not accept the message. Check the address.")


# DingTalk and WeCom refuse a message with status 200 and a code in the body, which Apprise does not read.


def _to_dingtalk(plugin: Any, message: Message) -> None:
    query = {}
    if plugin.secret:
        timestamp, signature = plugin.get_signature()
        query = {"timestamp": timestamp, "sign": unquote(signature)}
    url = plugin.notify_url.format(token=plugin.token)
    _to_robot(plugin, url, query, _text(message) | {"at": {"atMobiles": plugin.targets, "isAtAll": False}})


def _to_wecom(plugin: Any, message: Message) -> None:
    _to_robot(plugin, plugin.api_url, {}, _text(message))


def _text(message: Message) -> dict[str, Any]:
    return {"msgtype": "text", "text": {"content": f"{message.title}\n{message.text}"}}


def _to_robot(plugin: "NotifyBase", url: str, query: dict[str, str], content: dict[str, Any]) -> None:
    body = json.dumps(content).encode()
    with transport.post(url, body, {}, params=query, verify=plugin.verify_certificate) as response:
        answer = next(response.iter_content(4096), b"")
    try:
        code = int(json.loads(answer)["errcode"])
    except (ValueError, LookupError, TypeError):
        raise Undelivered(f"The answer was not one that {plugin.service_name} gives.") from None
    if code:
        raise Undelivered(f"{plugin.service_name} refused the message with error code {code}.")


_OWN_SENDERS = {"NotifyDingTalk": _to_dingtalk, "NotifyWeComBot": _to_wecom}
