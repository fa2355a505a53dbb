"""People's roles in a fleet."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import operation
from breaker.api.fleets import FleetEndpoint
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.store.accounts import members, users
from breaker.store.models import Scope


class MemberSerializer(fields.Output):
    user = serializers.CharField(source="user.username")
    role = serializers.CharField(help_text="In this fleet. A higher role in the installation counts instead.")
    active = serializers.BooleanField(source="user.is_active")


class MemberRequest(fields.Input):
    role = fields.Name(help_text="`viewer`, `oncall`, `operator` or `admin`.")


class Members(FleetEndpoint):
    @operation("list_members", Scope.ADMIN, {200: page_of(MemberSerializer)}, query=PageQuery)
    def get(self, request: Request, name: str) -> Response:
        """List a fleet's members

        People with a role in the whole installation need not be members.
        """
        return Pager(self, "-id").page(members.of(self.found), MemberSerializer)


class Member(FleetEndpoint):
    @operation("get_member", Scope.ADMIN, {200: MemberSerializer})
    def get(self, request: Request, name: str, user: str) -> Response:
        """Read a member"""
        return Response(MemberSerializer(members.get(self.found, users.get(user))).data)

    @operation("put_member", Scope.ADMIN, {200: MemberSerializer, 201: MemberSerializer}, body=MemberRequest)
    def put(self, request: Request, name: str, user: str) -> Response:
        """Give a person a role in a fleet"""
        member, is_new = members.set_role(self.found, users.get(user), self.body["role"], self.caller.actor)
        return Response(MemberSerializer(member).data, 201 if is_new else 200)

    @operation("remove_member", Scope.ADMIN, {204: None})
    def delete(self, request: Request, name: str, user: str) -> Response:
        """Take a person's role in a fleet away

        The agent tokens that they made keep working. `GET tokens?created_by=NAME` lists them.
        """
        members.remove(self.found, users.get(user), self.caller.actor)
        return Response(status=204)
