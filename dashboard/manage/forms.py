"""The forms of the settings. They only collect: what is valid is for the store to say."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict

from breaker.engine.errors import BreakerError
from breaker.engine.names import LONGEST_NAME
from breaker.store.models import Role, Scope, User

VERBATIM = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}
ROLES = [
    (Role.VIEWER, "Viewer: reads"),
    (Role.ONCALL, "On call: also stops"),
    (Role.OPERATOR, "Operator: also resumes"),
    (Role.ADMIN, "Admin: also manages"),
]
SCOPES = {
    Scope.READ: "Read trips, meters and the log",
    Scope.STOP: "Stop: kill, pause and acknowledge",
    Scope.RESUME: "Resume: probe, re-authorize and release",
    Scope.ADMIN: "Admin: change policies, agent tokens and channels",
}


@contextmanager
def refusals_shown_on(form: forms.BaseForm) -> Iterator[None]:
    """Ends the block at the store's refusal, and puts it beside the field that it names."""
    try:
        yield
    except BreakerError as error:
        field = error.field if error.field in form.fields else None
        form.add_error(field, error.detail.removeprefix(f"{field}: "))


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


class FleetForm(forms.Form):
    fleet = forms.CharField(
        label="Name", max_length=64, widget=forms.TextInput(VERBATIM), help_text="It gets the starter policy."
    )


class AgentTokenForm(forms.Form):
    name = forms.CharField(label="Where it is used (optional)", required=False, max_length=LONGEST_NAME)
    agent = forms.CharField(
        label="Only for this agent (optional)",
        required=False,
        max_length=LONGEST_NAME,
        widget=forms.TextInput(VERBATIM),
        help_text="A pinned token cannot speak for another agent.",
    )


class PersonalTokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=LONGEST_NAME)
    scopes = forms.MultipleChoiceField(
        initial=[Scope.READ],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = [(scope, label) for scope, label in SCOPES.items() if scope in user.scopes]
        self.fields["scopes"].choices = offered  # type: ignore[attr-defined]


class _PersonFields(forms.Form):
    role = forms.ChoiceField(choices=ROLES)
    email = forms.EmailField(
        label="Email (optional)", required=False, help_text="Single sign-on knows people by it."
    )


class NewPersonForm(_PersonFields):
    username = forms.CharField(
        max_length=150,
        widget=forms.TextInput(VERBATIM),
        help_text="The audit log knows people by it, so it never changes.",
    )
    field_order = ["username"]


class PersonForm(_PersonFields):
    active = forms.BooleanField(
        required=False, help_text="Without this, neither their sessions nor their tokens work."
    )
