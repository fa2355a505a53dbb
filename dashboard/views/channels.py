"""A fleet's notification channels."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from breaker.engine.errors import Conflict
from breaker.jobs.notifications import trial
from breaker.store import channels as store
from breaker.store.models import Channel, Fleet, Scope
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.settings import ChannelForm
from dashboard.frame import with_fleet
from dashboard.navigation import fleet_url
from dashboard.scopes import access_of, actor, find, requires
from dashboard.sorting import Column, order_of

COLUMNS = {  # of a channel and its problem
    "name": Column("Name", lambda row: str(row[0]).casefold()),
    "state": Column("State", lambda row: (not row[1], not row[0].pending, row[0].delivered_at is not None)),
    "delivered": Column(
        "Last delivered", lambda row: (row[0].delivered_at is not None, row[0].delivered_at), is_number=True
    ),
}


@sensitive_post_parameters("url")
@requires(Scope.READ, post=Scope.ADMIN)
@with_fleet
def channels(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    form, secret = ChannelForm(posted(request)), None
    if form.is_valid():
        with refusals_shown_on(form):
            channel, secret = _add(request, fleet, form)
            messages.success(request, f"Added {channel}. Send it a test.")
            if not secret:  # which would have to wait out a redirect in a cookie or the session
                return redirect(fleet_url("channels", fleet))
            form = ChannelForm()
    found = list(store.listed().filter(fleet=fleet).order_by("id"))
    order = order_of(request, COLUMNS)
    return render_form(
        request,
        "dashboard/channels.html",
        form,
        fleet=fleet,
        secret=secret,
        order=order,
        channels=order.of_list((channel, store.problem(channel)) for channel in found),
        gets_trips=any("tripped" in channel.events for channel in found),
    )


@requires(Scope.ADMIN)
@require_POST
def send_test(request: HttpRequest, channel_id: int) -> HttpResponse:
    channel = find(request, Channel.objects.all(), channel_id)
    if error := trial.send_test(channel, actor(request)):
        messages.error(request, f"The test did not reach {channel}. {error}")
    elif store.problem(store.get(channel.id)):
        messages.warning(
            request, f"The test reached {channel}. The events that it refused are being sent again."
        )
    else:
        messages.success(request, f"The test reached {channel}.")
    return redirect(fleet_url("channels", channel.fleet))


@requires(Scope.ADMIN)
@require_POST
def delete(request: HttpRequest, channel_id: int) -> HttpResponse:
    channel = find(request, Channel.objects.all(), channel_id)
    store.delete(channel, actor(request))
    messages.success(request, f"Deleted {channel}.")
    return redirect(fleet_url("channels", channel.fleet))


def _add(request: HttpRequest, fleet: Fleet, form: ChannelForm) -> tuple[Channel, str | None]:
    if store.exists(fleet, form.cleaned_data["url"], form.cleaned_data["name"]):  # a reloaded page
        raise Conflict("This channel is already there. To add it again, give it another name.", field="name")
    return store.create_as(access_of(request), fleet, **form.cleaned_data)
