"""The two sides of the API as verbs: what agents do, and what people do."""

import secrets
from dataclasses import dataclass, replace
from decimal import Decimal

SCOPES = {"viewer": "read", "oncall": "read,stop", "operator": "read,stop,resume"}
SCOPES["admin"] = SCOPES["operator"] + ",admin"


def policy(*rules, **top):
    """A policy in YAML. Each rule is written without its braces: "name: a, signal: spend, limit: 5"."""
    lines = [f"{key}: {value}" for key, value in top.items()]
    return "\n".join([*lines, "rules:", *(f"  - {{{rule}}}" for rule in rules), ""])


@dataclass
class Fleet:
    server: object
    name: str
    token: str

    def through(self, server):
        """The same fleet, reached through another server."""
        return replace(self, server=server)

    def post(self, route, body, **options):
        return self.server.request("POST", f"/api/v1/{route}", body, token=self.token, **options)

    def ask(self, agent="bot", action="work", **fields):
        return self.post("permits", {"agent": agent, "action": action, **fields})

    def settle(self, permit, **fields):
        return self.post("reports", {"id": permit.id, **fields})

    def report(self, agent="bot", action="work", **fields):
        """Report an action that never asked."""
        return self.post("reports", {"agent": agent, "action": action, **fields})

    def act(self, agent="bot", action="work", *, outcome="ok", result=None, error=None, **fields):
        """Ask, which must be allowed, and report."""
        permit = self.ask(agent, action, **fields).expect(200)
        return self.settle(permit, outcome=outcome, result=result, error=error).expect(200)

    def status(self, agent="bot", **query):
        return self.server.request("GET", "/api/v1/status", token=self.token, query={"agent": agent, **query})

    def trip(self, subject="agent:bot"):
        """Open a subject's breaker by hand, and return the trip's id."""
        body = {"fleet": self.name, "subject": subject, "reason": "looks wrong"}
        return self.server.admin.post("trips", body).expect(201).id

    def set_policy(self, *rules, **top):
        body = {"policy": policy(*rules, **top), "reason": "tuning"}
        return self.server.admin.put(f"fleets/{self.name}", body).expect(200)

    def list(self, route, **query):
        """The newest thousand of this fleet's trips, kills, meters, actions or audit entries."""
        return self.server.admin.get(route, fleet=self.name, limit=1000, **query).expect(200).results

    def used(self, rule, subject="agent:bot"):
        return sum(Decimal(meter["used"]) for meter in self.list("meters", rule=rule, subject=subject))


@dataclass
class Operator:
    server: object
    name: str
    password: str
    token: str

    @classmethod
    def create(cls, server, name, role):
        password = secrets.token_urlsafe()
        server.cli("user", "create", name, "--role", role, "--password-stdin", stdin=password)
        token = server.cli("token", "create", "--user", name, "--scopes", SCOPES[role]).stdout.strip()
        return cls(server, name, password, token)

    def through(self, server):
        return replace(self, server=server)

    def request(self, method, route, body=None, **options):
        return self.server.request(method, f"/api/v1/{route}", body, token=self.token, **options)

    def get(self, route, **query):
        return self.request("GET", route, query=query)

    def post(self, route, body=None, **options):
        return self.request("POST", route, body or {}, **options)

    def put(self, route, body):
        return self.request("PUT", route, body)

    def acknowledge(self, trip):
        return self.post(f"trips/{trip}/acknowledge")

    def probe(self, trip, reason="trying the fix", **fields):
        return self.post(f"trips/{trip}/probe", {"reason": reason, **fields})

    def reauthorize(self, trip, reason="the cause is fixed", **fields):
        return self.post(f"trips/{trip}/reauthorize", {"reason": reason, **fields})

    def approve(self, hold, reason="the details are right"):
        return self.post(f"holds/{hold}/approve", {"reason": reason})

    def deny(self, hold, reason="wrong account"):
        return self.post(f"holds/{hold}/deny", {"reason": reason})

    def kill(self, fleet, **fields):
        """Kill a fleet or its `subject`; with None, every fleet. Returns the kill's id."""
        scope = {"fleet": fleet.name} if fleet else {}
        return self.post("kills", scope | fields).expect(201).id

    def release(self, kill, reason="safe again"):
        return self.post(f"kills/{kill}/release", {"reason": reason})
