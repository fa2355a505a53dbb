"""What every form shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from breaker.engine.errors import BreakerError
from breaker.store.free_text import LONGEST_REASON, storable

VERBATIM = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}


class ReasonField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            max_length=LONGEST_REASON,
            help_text="It goes on the record, with your name.",
            error_messages={"required": "Give a reason."},
            widget=forms.Textarea({"rows": 2}),
        )

    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character, and sends two.
        return storable((super().to_python(value) or "").replace("\r\n", "\n"))


class ReasonForm(forms.Form):
    reason = ReasonField()


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_shown_on(form: forms.BaseForm) -> Iterator[None]:
    """Ends the block at the store's refusal, and puts it beside the field that it names."""
    try:
        yield
    except BreakerError as error:
        field = error.field if error.field in form.fields else None
        form.add_error(field, error.detail.removeprefix(f"{field}: "))


def render_form(request: HttpRequest, template: str, form: forms.BaseForm, **context: Any) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=400 if form.errors else 200)
