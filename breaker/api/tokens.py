"""Tokens. The API makes no personal ones, or a token could make another with wider scopes."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.store import models
from breaker.store.accounts import tokens
from breaker.store.models import Scope


class TokenSerializer(fields.Output):
    """An agent's, with a fleet, or a person's, with a user and scopes."""

    id = serializers.IntegerField()
    name = fields.TextOrNull()
    hint = serializers.CharField(help_text="The secret's first characters.")
    fleet = fields.TextOrNull()
    agent = fields.TextOrNull(help_text="The one agent that it may speak for.")
    labels = fields.Labels()
    user = fields.TextOrNull()
    scopes = serializers.ListField(child=serializers.CharField())
    only_fleet = fields.TextOrNull(help_text="The one fleet that a personal token works in.")
    created_at = fields.Time()
    created_by = serializers.CharField()
    last_used_at = fields.Time(allow_null=True, help_text="To the minute.")
    revoked_at = fields.Time(allow_null=True)


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(help_text="The secret. It is shown this once.")


class TokenQuery(PageQuery):
    fleet = fields.FleetName(required=False)
    revoked = fields.Flag(required=False)
    created_by = fields.Name(required=False)


class TokenRequest(fields.Input):
    fleet = fields.FleetName()
    agent = fields.Name(default="", help_text="Pins the token to this agent.")
    labels = fields.Labels(required=False, help_text="They go on all that it does, and win over an agent's.")
    name = fields.Name(default="", help_text="A note on where it is used.")


class CallerSerializer(fields.Output):
    name = serializers.CharField()
    role = serializers.CharField(help_text="In the whole installation. May be `none`.")
    fleets = serializers.DictField(child=serializers.CharField(), help_text="Your roles in single fleets.")
    via = serializers.CharField(help_text="`session` or `token:ID`.")
    scopes = serializers.ListField(child=serializers.CharField(), help_text="In at least one fleet.")


class Tokens(Endpoint):
    @operation("list_tokens", Scope.ADMIN, {200: page_of(TokenSerializer)}, query=TokenQuery)
    def get(self, request: Request) -> Response:
        """List tokens"""
        rows = self.caller.filter(_tokens(), self.scope)
        if "created_by" in self.query:
            rows = rows.filter(created_by__iexact=self.query["created_by"])
        if "fleet" in self.query:
            rows = rows.filter(fleet=self.query["fleet"])
        else:
            rows = rows.exclude(fleet__throwaway=True)
        if "revoked" in self.query:
            rows = rows.filter(revoked_at__isnull=not self.query["revoked"])
        return Pager(self, "-id").page(rows, TokenSerializer)

    @operation("create_token", Scope.ADMIN, {201: NewTokenSerializer}, body=TokenRequest)
    def post(self, request: Request) -> Response:
        """Create a token for agents

        Personal tokens come from the console, or from `breaker token create --user`.
        """
        token, secret = tokens.create_for_agents(by=self.caller.actor, **self.body)
        return Response({**TokenSerializer(token).data, "token": secret}, 201)


class Token(Endpoint):
    def find(self, token_id: int) -> models.Token:
        """A personal token has no fleet, so it is the installation's."""
        return self.caller.find(_tokens(), self.scope, "token", token_id)

    @operation("get_token", Scope.ADMIN, {200: TokenSerializer})
    def get(self, request: Request, token_id: int) -> Response:
        """Read a token"""
        return Response(TokenSerializer(self.found).data)

    @operation("revoke_token", Scope.ADMIN, {204: None})
    def delete(self, request: Request, token_id: int) -> Response:
        """Revoke a token"""
        tokens.revoke(self.found, self.caller.actor)
        return Response(status=204)


class Me(Endpoint):
    @operation("get_me", None, {200: CallerSerializer})
    def get(self, request: Request) -> Response:
        """See who you are and what you may do"""
        caller, user = self.caller, self.caller.user
        roles = user.memberships.values_list("fleet_id", "fleet__name", "role")
        return Response(
            {
                "name": user.username,
                "role": user.role,
                "fleets": {name: role for fleet_id, name, role in roles if caller.sees(fleet_id)},
                "via": caller.actor.via,
                "scopes": [scope for scope in Scope.values if scope in caller.scopes_anywhere],
            }
        )


def _tokens() -> QuerySet[models.Token]:
    return models.Token.objects.select_related("fleet", "only_fleet", "user")
