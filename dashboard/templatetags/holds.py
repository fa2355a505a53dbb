"""A hold's state, and its arguments laid out so that nothing in them can hide."""

import unicodedata
from typing import Any

import msgspec
from django import template
from django.utils.html import format_html, format_html_join

from breaker.engine import clock
from breaker.engine.state.arguments import is_digest
from breaker.engine.state.holds import Hold
from dashboard.templatetags.console import badge

register = template.Library()

BADGES = {
    "waiting": ("Waiting", "warn"),
    "approved": ("Approved", "good"),
    "used": ("Approved, used", "good"),
    "denied": ("Denied", "bad"),
    "expired": ("Expired", "quiet"),
}
DEEPEST_LIST = 4  # what lies deeper is shown as JSON, or a phone would have no width left

_encode = msgspec.json.Encoder(decimal_format="number").encode


@register.simple_tag
def hold_badge(hold: Hold, state: str = "") -> str:
    return badge(*BADGES[state or hold.state_at(clock.now())])


@register.filter
def laid_out(value: Any, depth: int = 0) -> str:
    if is_digest(value):
        preview = visible(str(value.get("preview") or ""))
        begins = format_html(" The agent says that it begins: <q>{}</q>", preview) if preview else ""
        return format_html('<p class="notice warn"><strong>This cannot be seen.</strong>{}</p>', begins)
    if isinstance(value, dict | list) and value and depth < DEEPEST_LIST:
        members = value.items() if isinstance(value, dict) else enumerate(value, 1)
        rows = ((visible(str(name)), laid_out(member, depth + 1)) for name, member in members)
        listed = format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", rows)
        return format_html('<dl class="arguments">{}</dl>', listed)
    if isinstance(value, str) and value.strip():
        return format_html('<span class="text">{}</span>', visible(value))
    return format_html('<span class="literal">{}</span>', visible(_encode(value).decode()))


@register.filter
def visible(text: str) -> str:
    """Spells out characters that do not show, or that turn the text around."""
    return "".join(f"⟨U+{ord(one):04X}⟩" if _is_hidden(one) else one for one in text.replace("\r\n", "\n"))


def _is_hidden(character: str) -> bool:
    return character not in "\n\t" and unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")
