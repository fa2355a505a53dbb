"""A fleet's notification channels."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from breaker.engine.errors import BreakerError, Conflict
from breaker.engine.names import LONGEST_NAME
from breaker.jobs.notifications.trial import send_test
from breaker.store import addresses, audit, channels
from breaker.store.models import Channel, Fleet, Scope
from dashboard.frame import chosen_fleet
from dashboard.scopes import actor, requires


class ChannelForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=addresses.LONGEST_URL,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}),
        help_text="It is stored encrypted, and never shown again.",
    )
    name = forms.CharField(
        max_length=LONGEST_NAME, required=False, help_text="Optional: who or what it reaches."
    )
    events = forms.MultipleChoiceField(
        choices=[(kind, kind) for kind in audit.KINDS], required=False, widget=forms.CheckboxSelectMultiple
    )
    remind_minutes = forms.IntegerField(
        label="Minutes between reminders",
        min_value=0,
        max_value=channels.LONGEST_REMIND_MINUTES,
        required=False,
        help_text="People hear again of a trip that nobody has acknowledged. "
        f"Empty means {channels.DEFAULT_REMIND_MINUTES}, and 0 never.",
    )


@sensitive_post_parameters("url")
@requires(Scope.READ, post=Scope.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    fleet = chosen_fleet(request)
    if request.method != "POST":
        return _show(request, fleet, ChannelForm())
    if fleet is None:
        raise Http404("There is no fleet yet.")
    form = ChannelForm(request.POST)
    if form.is_valid():
        try:
            channel, secret = _add(request, fleet, form)
        except BreakerError as error:
            form.add_error(error.field if error.field in form.fields else None, error.detail)
        else:
            if secret:  # no redirect: the secret would have to wait in a cookie or the session
                return _show(request, fleet, ChannelForm(), added=channel, secret=secret)
            messages.success(request, f"Added {channel}. Send it a test.")
            return _back_to(fleet)
    return _show(request, fleet, form, status=400)


@requires(Scope.ADMIN)
@require_POST
def send(request: HttpRequest, channel_id: int) -> HttpResponse:
    channel = get_object_or_404(Channel, id=channel_id)
    if error := send_test(channel, actor(request)):
        messages.error(request, f"The test did not reach {channel}. {error}")
    else:
        messages.success(request, f"The test reached {channel}.")
    return _back_to(channel.fleet)


@requires(Scope.ADMIN)
@require_POST
def delete(request: HttpRequest, channel_id: int) -> HttpResponse:
    channel = get_object_or_404(Channel, id=channel_id)
    channels.delete(channel, actor(request))
    messages.success(request, f"Deleted {channel}.")
    return _back_to(channel.fleet)


def _add(request: HttpRequest, fleet: Fleet, form: ChannelForm) -> tuple[Channel, str | None]:
    if channels.exists(fleet, form.cleaned_data["url"], form.cleaned_data["name"]):  # a reloaded page
        raise Conflict("This channel is already there. To add it again, give it another name.", field="name")
    return channels.create(fleet, by=actor(request), **form.cleaned_data)


def _show(
    request: HttpRequest, fleet: Fleet | None, form: ChannelForm, status: int = 200, **extra: object
) -> HttpResponse:
    found = list(channels.listed().filter(fleet=fleet).order_by("id"))
    context = {
        "fleet": fleet,
        "form": form,
        "channels": [(channel, channels.problem(channel)) for channel in found],
        "hears_trips": any("tripped" in channel.events for channel in found),
    }
    return render(request, "channels/page.html", context | extra, status=status)


def _back_to(fleet: Fleet) -> HttpResponse:
    return redirect(f"{reverse('console:channels')}?{urlencode({'fleet': fleet.name})}")
