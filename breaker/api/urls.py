"""The routes under /api/. Each also answers with a trailing slash."""

from django.urls import path, re_path

from breaker.api import (
    actions,
    audit,
    channels,
    decisions,
    errors,
    fleets,
    holds,
    kills,
    members,
    meters,
    spend,
    tokens,
    trips,
    upstreams,
    warnings,
)
from breaker.api.schema import views as schema

ROUTES = {
    "v1/trips": trips.Trips,
    "v1/trips/acknowledge": decisions.AcknowledgeTrips,
    "v1/trips/probe": decisions.ProbeTrips,
    "v1/trips/reauthorize": decisions.ReauthorizeTrips,
    "v1/trips/<str:trip_id>": trips.Trip,
    "v1/trips/<str:trip_id>/acknowledge": decisions.AcknowledgeTrip,
    "v1/trips/<str:trip_id>/probe": decisions.ProbeTrip,
    "v1/trips/<str:trip_id>/reauthorize": decisions.ReauthorizeTrip,
    "v1/holds": holds.Holds,
    "v1/holds/<str:hold_id>": holds.OneHold,
    "v1/holds/<str:hold_id>/approve": holds.Approve,
    "v1/holds/<str:hold_id>/deny": holds.Deny,
    "v1/kills": kills.Kills,
    "v1/kills/<str:kill_id>": kills.Kill,
    "v1/kills/<str:kill_id>/release": kills.Release,
    "v1/meters": meters.Meters,
    "v1/spend": spend.Spend,
    "v1/actions": actions.Actions,
    "v1/audit": audit.Audit,
    "v1/audit/verification": audit.Verification,
    "v1/fleets": fleets.Fleets,
    "v1/fleets/<str:name>": fleets.Fleet,
    "v1/fleets/<str:name>/versions": fleets.PolicyVersions,
    "v1/fleets/<str:name>/versions/<int:version>": fleets.PolicyVersion,
    "v1/fleets/<str:name>/upstreams": upstreams.Upstreams,
    "v1/fleets/<str:name>/upstreams/<str:upstream>": upstreams.Upstream,
    "v1/fleets/<str:name>/members": members.Members,
    "v1/fleets/<str:name>/members/<str:user>": members.Member,
    "v1/tokens": tokens.Tokens,
    "v1/tokens/<int:token_id>": tokens.Token,
    "v1/channels": channels.Channels,
    "v1/channels/<int:channel_id>": channels.Channel,
    "v1/channels/<int:channel_id>/test": channels.ChannelTest,
    "v1/warnings": warnings.Warnings,
    "v1/me": tokens.Me,
}

urlpatterns = [
    *(path(route + slash, view.as_view()) for route, view in ROUTES.items() for slash in ("", "/")),
    re_path(r"^schema/?$", schema.schema, name="api_schema"),
    path("policy.schema.json", schema.policy_schema, name="policy_schema"),
    re_path(r"^docs/?$", schema.docs, name="api_docs"),
    re_path("", errors.no_such_route),
]
