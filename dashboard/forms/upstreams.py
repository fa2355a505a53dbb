"""The form for an upstream. It only collects: what is valid is for the store to say."""

from typing import Any

from django import forms
from django.http import QueryDict

from breaker.store.models import Upstream
from breaker.store.upstreams import cleaning
from dashboard.forms.base import VERBATIM

TOOLS = [
    (Upstream.Tools.ASK, "Ask for each one"),
    (Upstream.Tools.IGNORE, "Ignore them: a hook or the MCP proxy already asks"),
]
# What the form starts with, for someone who has chosen a provider.
PRESETS: dict[str, dict[str, str]] = {
    "anthropic": {"name": "claude", "url": "https://api.anthropic.com"},
    "openai": {"name": "openai", "url": "https://api.openai.com/v1"},
    "gemini": {"name": "gemini", "url": "https://generativelanguage.googleapis.com"},
    "mcp": {},
}


class SecretLines(forms.Textarea):
    """Like a password's input, it comes back empty."""

    def format_value(self, value: Any) -> None:
        return None


class UpstreamForm(forms.Form):
    name = forms.CharField(
        widget=forms.TextInput(VERBATIM), help_text="Such as claude. Agents reach it at /proxy/NAME."
    )
    api = forms.ChoiceField(label="API", choices=Upstream.Api.choices)
    url = forms.CharField(
        label="Address",
        widget=forms.TextInput(VERBATIM),
        help_text="What the client's base URL would have been.",
    )
    key = forms.CharField(
        label="The provider's key",
        required=False,
        widget=forms.PasswordInput(VERBATIM | {"autocomplete": "new-password"}),
        help_text="It is stored encrypted and never shown. Without one, the client's own is passed on.",
    )
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)
    headers = forms.CharField(
        label="Headers to send",
        required=False,
        widget=SecretLines(VERBATIM | {"rows": 2}),
        help_text='One "Name: value" on each line. They are stored like the key.',
    )
    remove_headers = forms.BooleanField(label="Remove the stored headers", required=False)
    tools = forms.ChoiceField(label="Tool calls in a model's answers", choices=TOOLS)
    passes = forms.CharField(
        label="Further paths to let through",
        required=False,
        widget=forms.Textarea(VERBATIM | {"rows": 2}),
        help_text="One pattern on each line, such as /files*.",
    )

    def __init__(self, data: QueryDict | None, upstream: Upstream | None = None, api: str = "") -> None:
        super().__init__(data, initial={"api": api, **PRESETS[api]} if api in PRESETS else None)
        if upstream:
            self.initial = {name: getattr(upstream, name) for name in ("name", "api", "url", "tools")}
            self.initial["passes"] = "\n".join(upstream.passes)
            self.fields["name"].disabled = True
        if upstream and upstream.has_key:
            self.fields[
                "key"
            ].help_text = "Leave it empty to keep the stored one. A new address needs it again."
        else:
            del self.fields["remove_key"]
        if upstream and upstream.header_names:
            stored = ", ".join(upstream.header_names)
            self.fields["headers"].help_text += f" Leave it empty to keep {stored}."
        else:
            del self.fields["remove_headers"]

    def settings(self) -> dict[str, Any]:
        """The arguments of `upstreams.save`."""
        data = self.cleaned_data
        headers = cleaning.header_lines(data["headers"].splitlines())
        return {
            **{name: data[name] for name in ("name", "api", "url", "tools")},
            "key": data["key"] or ("" if data.get("remove_key") else None),
            "headers": headers or ({} if data.get("remove_headers") else None),
            "passes": data["passes"].replace(",", " ").split(),
        }
