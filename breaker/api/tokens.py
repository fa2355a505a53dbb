"""Tokens. Personal ones are not made here: a token that could would outgrow its scopes, or its owner."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.engine.errors import NotFound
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
    user = fields.TextOrNull()
    scopes = serializers.ListField(child=serializers.CharField())
    created_at = fields.Time()
    created_by = serializers.CharField()
    last_used_at = fields.Time(allow_null=True, help_text="To the minute.")
    revoked_at = fields.Time(allow_null=True)


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(help_text="The secret. It is shown this once.")


class TokenQuery(PageQuery):
    fleet = fields.FleetName(required=False)
    revoked = fields.Flag(required=False)


class TokenRequest(fields.Input):
    fleet = fields.FleetName()
    agent = fields.Name(default="", help_text="Pins the token to this agent.")
    name = fields.Name(default="", help_text="A note on where it is used.")


class CallerSerializer(fields.Output):
    name = serializers.CharField()
    role = serializers.CharField()
    via = serializers.CharField(help_text="`session` or `token:ID`.")
    scopes = serializers.ListField(child=serializers.CharField())


class Tokens(Endpoint):
    @operation("list_tokens", Scope.ADMIN, {200: page_of(TokenSerializer)}, query=TokenQuery)
    def get(self, request: Request) -> Response:
        """List tokens"""
        rows = models.Token.objects.select_related("fleet", "user")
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
    @operation("get_token", Scope.ADMIN, {200: TokenSerializer})
    def get(self, request: Request, token_id: int) -> Response:
        """Read a token"""
        return Response(TokenSerializer(_find(token_id)).data)

    @operation("revoke_token", Scope.ADMIN, {204: None})
    def delete(self, request: Request, token_id: int) -> Response:
        """Revoke a token"""
        tokens.revoke(_find(token_id), self.caller.actor)
        return Response(status=204)


class Me(Endpoint):
    @operation("get_me", None, {200: CallerSerializer})
    def get(self, request: Request) -> Response:
        """See who you are and what you may do"""
        user, scopes = (
            self.caller.user,
            [scope for scope in Scope.values if scope in self.caller.scopes_anywhere],
        )
        return Response(
            {"name": user.username, "role": user.role, "via": self.caller.actor.via, "scopes": scopes}
        )


def _find(token_id: int) -> models.Token:
    token = models.Token.objects.select_related("fleet", "user").filter(id=token_id).first()
    if token is None:
        raise NotFound("There is no such token.")
    return token
