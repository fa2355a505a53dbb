"""Channels. No answer holds an address, and only the first holds the signing secret."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.jobs.notifications.trial import send_test
from breaker.store import audit, channels, models
from breaker.store.channels import addresses
from breaker.store.models import Scope


class ChannelSerializer(fields.Output):
    id = serializers.IntegerField()
    fleet = serializers.CharField()
    name = fields.TextOrNull()
    kind = serializers.CharField(help_text="`webhook` for a program, `apprise` for people.")
    service = serializers.CharField(help_text="What may be shown of the address.")
    events = serializers.ListField(child=serializers.CharField())
    remind_minutes = serializers.IntegerField()
    created_at = fields.Time()
    created_by = serializers.CharField()
    delivered_at = fields.Time(allow_null=True, help_text="When a message last arrived.")
    pending = serializers.IntegerField(help_text="How many events wait to be sent.")
    failing_since = fields.Time(allow_null=True)
    error = serializers.SerializerMethodField(help_text="Why it is failing.")

    def get_error(self, channel: models.Channel) -> str | None:
        return channels.problem(channel) or None


class NewChannelSerializer(ChannelSerializer):
    secret = serializers.CharField(allow_null=True, help_text="Signs a webhook. It is shown this once.")


class ChannelTestSerializer(fields.Output):
    delivered = serializers.BooleanField()
    error = serializers.CharField(allow_null=True)


class ChannelQuery(PageQuery):
    fleet = fields.FleetName(required=False)


class ChannelRequest(fields.Input):
    fleet = fields.FleetName()
    url = serializers.CharField(
        max_length=addresses.LONGEST_URL, help_text="An Apprise URL, or `http(s)://` for a signed webhook."
    )
    events = fields.Choices(
        choices=audit.KINDS, required=False, help_text="Audit kinds. By default, every stop and resume."
    )
    name = fields.Name(default="", help_text="A note on who or what it reaches.")
    remind_minutes = fields.Count(
        required=False,
        min_value=0,
        max_value=channels.LONGEST_REMIND_MINUTES,
        help_text=f"How often people hear again of a trip that nobody has answered: "
        f"{channels.DEFAULT_REMIND_MINUTES} by default, 0 for never.",
    )


class Channels(Endpoint):
    @operation("list_channels", Scope.ADMIN, {200: page_of(ChannelSerializer)}, query=ChannelQuery)
    def get(self, request: Request) -> Response:
        """List channels"""
        rows = self.caller.filter(channels.listed(), self.scope)
        if "fleet" in self.query:
            rows = rows.filter(fleet=self.query["fleet"])
        return Pager(self, "-id").page(rows, ChannelSerializer)

    @operation("create_channel", Scope.ADMIN, {201: NewChannelSerializer}, body=ChannelRequest)
    def post(self, request: Request) -> Response:
        """Add a channel

        Nothing is sent to it until an event happens, or it is tested.
        """
        channel, secret = channels.create_as(self.caller, **self.body)
        return Response({**ChannelSerializer(channels.get(channel.id)).data, "secret": secret}, 201)


class ChannelEndpoint(Endpoint):
    def find(self, channel_id: int) -> models.Channel:
        return self.caller.find(channels.listed(), self.scope, "channel", channel_id)


class Channel(ChannelEndpoint):
    @operation("get_channel", Scope.ADMIN, {200: ChannelSerializer})
    def get(self, request: Request, channel_id: int) -> Response:
        """Read a channel"""
        return Response(ChannelSerializer(self.found).data)

    @operation("delete_channel", Scope.ADMIN, {204: None})
    def delete(self, request: Request, channel_id: int) -> Response:
        """Delete a channel

        What it has not delivered goes with it.
        """
        channels.delete(self.found, self.caller.actor)
        return Response(status=204)


class ChannelTest(ChannelEndpoint):
    @operation("test_channel", Scope.ADMIN, {200: ChannelTestSerializer})
    def post(self, request: Request, channel_id: int) -> Response:
        """Send a test message

        The answer waits for the receiver's, for up to 15 seconds.
        """
        error = send_test(self.found, self.caller.actor)
        return Response({"delivered": not error, "error": error or None})
