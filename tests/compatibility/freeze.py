"""Freezes this release's data and client, for later releases to test. A released folder is never made again.

python -m tests.compatibility.freeze FOLDER     (which holds a policy.yaml)

Use PostgreSQL 15's programs: pg_restore cannot read what a newer pg_dump has made.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support import Fleet, Operator, Server, eventually
from tests.support.agent import Agent, add_upstream
from tests.support.processes import ROOT
from tests.support.provider import Call, Provider, Say
from tests.support.services import Postgres

FLEET = "shop"
SETTINGS = {"BREAKER_AUDIT_KEY": "the audit key of the frozen fixtures, and of nothing else"}
SETTINGS |= {"BREAKER_RETENTION_DAYS": "36500", "BREAKER_URL": "http://localhost:8000"}
LASTING_RULES = ("budget", "errors", "retries", "ping-pong", "spread", "flagged", "runs")
ARGUMENTS = {"order": 17, "nonce": "a81f3c9e77d2"}
CHANNEL = {"url": "http://127.0.0.1/never-called", "events": ["drill_scheduled"]}
UPSTREAM_HEADERS = {"x-team": "a header that is kept secret"}
CHANGED_BY_LAPSING = ("state", "expires_at", "decided_at")


def stored(fleet):
    """All that the API shows and that does not change with time."""
    lists = {route: fleet.list(route) for route in ("trips", "kills", "actions", "audit", "channels")}
    lists["meters"] = [meter for meter in fleet.list("meters") if meter["rule"] in LASTING_RULES]
    lists["holds"] = [lasting_part(hold) for hold in fleet.list("holds")]
    lists["spend"] = fleet.list("spend", by="day,agent,model,action,labels.customer", since="2020-01-01")
    for route in ("upstreams", "members"):
        lists[route] = fleet.server.admin.get(f"fleets/{FLEET}/{route}").expect(200).results
    return lists


def lasting_part(hold):
    if hold["state"] in ("used", "denied"):
        return hold
    return {field: value for field, value in hold.items() if field not in CHANGED_BY_LAPSING}


def pay(fleet, account):
    """Ask for a payout, which the policy holds."""
    return fleet.ask("payer", "payout", args={"account": account, "amount": 900})


def use_breakers(server, fleet):
    ana, ben = server.operator, server.person("ben")
    usage = {"model": "qwen-3", "input": 900, "cached": 600, "output": 80}
    fleet.act(action="chat", kind="model", usage=usage, labels={"customer": "acme"}, context=0.95)
    fleet.act(action="refund", amounts={"refund": 40}, target="stripe", result={"refunded": True})
    fleet.post("reports", {"agent": "bot", "anomaly": "pii-leak", "detail": "a card number"}).expect(200)
    for source, target in ("ab", "ba", "ab"):
        fleet.act(source, "handoff", kind="handoff", target=target, run="relay")
    fleet.ask(id="lost", cost="0.5", ttl=1).expect(200)
    eventually(lambda: fleet.used("budget") > 0.5)

    ana.reauthorize(fleet.report(cost=10).stops[0]["trip"], grant=5, false_alarm=True).expect(200)
    fleet.act(run="failing", args=ARGUMENTS, error="declined", outcome="error")
    trip = fleet.act(run="failing", args=ARGUMENTS, error="declined", outcome="error").stops[0]["trip"]
    ana.probe(trip).expect(200)
    ben.acknowledge(fleet.act(run="failing", outcome="error").stops[0]["trip"]).expect(200)
    fleet.ask("treasurer", "wire_transfer").expect(423)
    ben.release(ana.kill(fleet)).expect(200)
    ana.kill(fleet, subject="target:bank", reason="under review")


def use_the_proxy(fleet):
    lookup = Call("lookup", {"order": {"customer": "globex"}})
    with Provider(Say(calls=[lookup]), Say()) as provider:
        add_upstream(fleet, provider, "messages", headers=UPSTREAM_HEADERS, **{"pass": ["/v1/files*"]})
        agent = Agent(fleet, "messages", headers={"Breaker-Agent": "coder"})
        agent.send().expect(200)
        agent.ran((lookup, "shipped"))
        agent.send().expect(200)


def use_holds(fleet, member):
    """Leave a hold in each state that a person can bring about. Its account is named after the state."""
    holds = {state: pay(fleet, state).expect(429).hold for state in ("waiting", "approved", "denied", "used")}
    member.approve(holds["approved"]).expect(200)
    member.deny(holds["denied"]).expect(200)
    member.approve(holds["used"]).expect(200)
    fleet.settle(pay(fleet, "used").expect(200), outcome="ok").expect(200)


def add_member(server):
    """Someone with a role in this fleet alone."""
    server.cli("user", "create", "cleo", "--role", "operator", "--fleet", FLEET)
    token = server.cli("token", "create", "--user", "cleo", "--scopes", "read,stop,resume", "--fleet", FLEET)
    return Operator(server, "cleo", "", token.stdout.strip())


def freeze(server, policy, folder):
    """Use the server, then keep a backup of it and the facts that must be found there again."""
    folder.mkdir(exist_ok=True)
    server.admin.put(f"fleets/{FLEET}", {"policy": policy}).expect(201)
    fleet = Fleet(server, FLEET, server.admin.post("tokens", {"fleet": FLEET}).token)
    secret = server.admin.post("channels", {"fleet": FLEET, **CHANNEL}).expect(201).secret
    member = add_member(server)
    use_breakers(server, fleet)
    use_the_proxy(fleet)
    use_holds(fleet, member)
    facts = {
        "at": int(time.time()),
        "tokens": {"admin": server.admin.token, "agent": fleet.token, "member": member.token},
        "password": server.admin.password,
        "channel_secret": secret,
        "lists": stored(fleet),
        "head": server.cli("audit", "verify").stdout.strip(),
    }
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
    (folder / "backup.zip").unlink(missing_ok=True)
    server.cli("backup", folder / "backup.zip")


def main(release, scratch):
    policy = (release / "policy.yaml").read_text()
    with Server(scratch / "sqlite", **SETTINGS) as server:
        freeze(server, policy, release / "sqlite")
        with closing(sqlite3.connect(server.home / "breaker.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/copy"])
        (release / "sqlite/breaker.sqlite3.gz").write_bytes(gzip.compress((scratch / "copy").read_bytes()))
    with (
        Postgres() as postgres,
        Server(scratch / "postgresql", BREAKER_DATABASE_URL=postgres.create_database(), **SETTINGS) as server,
    ):
        freeze(server, policy, release / "postgresql")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", release]
    subprocess.run(build, cwd=ROOT / "client", check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
