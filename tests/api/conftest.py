"""The operator API in this process. Every answer is held to the OpenAPI document."""

import json
from urllib.parse import urlencode

import pytest
from django.test import Client

from breaker.engine.commands import SYSTEM
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.store import fleets, ledger
from breaker.store.accounts import tokens, users
from breaker.store.models import User
from tests.support import Reply, policy
from tests.support.openapi import check_answer


class LocalReply(Reply):
    def __init__(self, response):
        self.status, self.headers, self.text = (
            response.status_code,
            response.headers,
            response.content.decode(),
        )
        self.json = json.loads(self.text) if self.text else None


class Api:
    def __init__(self, secret=None):
        self.client = Client(enforce_csrf_checks=True)
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def request(self, method, route, body=None, *, key=None, content_type="application/json", headers=None):
        path = f"/api/v1/{route}"
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        sent = self.headers | (headers or {}) | ({"Idempotency-Key": key} if key else {})
        reply = LocalReply(self.client.generic(method, path, data, content_type, headers=sent))
        check_answer(method, path, reply.status, reply.json)
        return reply

    def get(self, route, **query):
        return self.request("GET", f"{route}?{urlencode(query)}" if query else route)

    def post(self, route, body=None, **options):
        return self.request("POST", route, body, **options)

    def put(self, route, body=None):
        return self.request("PUT", route, body)

    def pages(self, route, **query):
        reply = self.get(route, **query).expect(200)
        pages = [reply.results]
        while reply.next:
            reply = self.get(reply.next.removeprefix("http://testserver/api/v1/")).expect(200)
            pages.append(reply.results)
        return pages

    def column(self, field, route, **query):
        """One field of everything in a list."""
        return [row[field] for page in self.pages(route, **query) for row in page]

    def pause(self, subject="agent:bot", fleet="shop"):
        return self.post("trips", {"fleet": fleet, "subject": subject}).expect(201).id


class Agents:
    def __init__(self, name):
        self.name = name

    def ask(self, **fields):
        body = json.dumps({"agent": "bot", "action": "work", **fields}).encode()
        return ledger.apply(self.name, [parse_ask(body)])[0]

    def report(self, *reports, **fields):
        body = json.dumps([{"agent": "bot", "action": "work", **fields, **one} for one in reports or [{}]])
        return ledger.apply(self.name, [parse_reports(body.encode())])[0]


@pytest.fixture
def api_as(db):
    """Makes a client with a personal token, by default for all that the role allows."""

    def api_as(role, name=None, scopes=None):
        user = User.objects.filter(username=name or role).first() or users.create(
            name or role, role, None, SYSTEM
        )
        return Api(tokens.create_for_user(user, scopes or user.scopes, SYSTEM)[1])

    return api_as


@pytest.fixture
def api(api_as):
    return api_as("admin")


@pytest.fixture
def api_with(db):
    """Makes a client with any secret, or none."""
    return Api


@pytest.fixture
def make_fleet(db):
    def make_fleet(*rules, name="shop", **options):
        fleets.save(name, policy(*rules) if rules else "rules: []", SYSTEM, **options)
        return Agents(name)

    return make_fleet


@pytest.fixture
def shop(make_fleet):
    """The fleet "shop", where an agent may spend $1 and fail once."""
    return make_fleet("name: budget, signal: spend, limit: 1", "name: errors, signal: errors, limit: 1")
