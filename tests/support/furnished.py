"""An installation with a few of everything, so that every page and every list has something to show."""

import time
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import pairwise

from tests.support.fleet import Fleet, policy

LONG = "customer-support-escalation-and-refund-approval-agent-for-the-european-region"
NOWHERE = "http://127.0.0.1:9"
RULES = (
    "name: loop, signal: repeats, per: run, limit: 4",
    "name: failing, signal: errors, limit: 6, window: 5m",
    "name: burn-rate, signal: spend, limit: 5, window: 5m",
    "name: daily, signal: spend, per: fleet, limit: 200, window: day",
    "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold",
    "name: big-refund, signal: amounts.refund, limit: 500, window: action, effect: hold",
)
LEDGER = 55  # hand-offs of the run "plan"


def furnish(server):
    """Returns the values that the addresses of pages need."""
    admin, ana = server.admin, server.operator
    older = (files("breaker.engine.policy") / "starter-1.0.yaml").read_text()
    admin.put("fleets/research", {"policy": older}).expect(201)
    admin.put("fleets/shop", {"policy": policy(*RULES[:4])}).expect(201)
    admin.put("fleets/shop", {"policy": policy(*RULES), "reason": "Hold large payments"}).expect(200)
    tokens = [admin.post("tokens", {"fleet": "shop", "name": name}).expect(201) for name in ("web", "cron")]
    shop = Fleet(server, "shop", tokens[0].token)
    _work(shop)
    loop = _stop_things(shop, ana)
    hold = shop.ask("treasurer", "wire", run="payroll", args={"to": "DE89 3704", "amount": 1200}).hold
    ana.deny(shop.ask("support", "refund", amounts={"refund": 900}).hold).expect(200)
    for person, subject in ((ana, "agent:writer"), (admin, "run:ticket-1")):
        person.release(person.kill(shop, subject=subject)).expect(200)
    for person, role in ((ana, "admin"), (admin, "viewer")):
        admin.put(f"fleets/shop/members/{person.name}", {"role": role}).expect(201)
    for name, api in (("claude", "anthropic"), ("gpt", "openai")):
        admin.put(f"fleets/shop/upstreams/{name}", {"api": api, "url": f"{NOWHERE}/{name}"}).expect(201)
        admin.post("channels", {"fleet": "shop", "name": f"{name} team", "url": f"{NOWHERE}/{name}"}).expect(
            201
        )
    return {"trip": loop, "hold": hold, "kill": ana.kill(shop, subject="target:crm", reason="Bad deploy")}


def _work(fleet):
    reports = [
        {
            "agent": agent,
            "action": "chat",
            "kind": "model",
            "run": f"ticket-{number}",
            "labels": {"customer": who},
        }
        | {"usage": {"model": "gpt-4o", "input": 40_000 * number, "cached": 9000, "output": 700}}
        for number, (agent, who) in enumerate(
            [("writer", "acme"), ("support", "zeta"), ("support", "acme")], 1
        )
    ]
    reports.append({"agent": "analyst", "action": "query", "target": "crm", "cost": "4.4", "run": "report"})
    chains = {
        "plan": (["planner", "reviewer"] * LEDGER)[: LEDGER + 1],
        f"{LONG}-run": [f"{LONG}-1", f"{LONG}-2", f"{LONG}-1", f"{LONG}-2"],
    }
    for run, agents in chains.items():
        reports += (_handoff(run, *edge) for edge in pairwise(agents))
    last_month = (datetime.now(UTC) - timedelta(days=30)).isoformat()
    reports.append(_handoff("old", "latecomer", "writer") | {"at": last_month})
    reports.append(_handoff("plan", "reviewer", "editor") | {"outcome": "rejected", "at": time.time() - 600})
    fleet.post("reports", reports).expect(200)


def _handoff(run, sender, receiver):
    return {"agent": sender, "action": "delegate", "kind": "handoff", "target": receiver, "run": run}


def _stop_things(fleet, operator):
    search = {"agent": "billing", "action": "search", "args": {"q": "invoice 7"}, "error": "No such index"}
    fleet.post("reports", [search | {"run": "ticket-812"}] * 6).expect(200)
    for agent in ("mailer", "importer", "crawler"):
        fleet.post("reports", [{"agent": agent, "action": "fetch", "target": "stripe", "error": "502"}] * 7)
    fleet.report("spender", cost="5.2")
    operator.reauthorize(fleet.ask("crawler").trip, false_alarm=True).expect(200)
    operator.probe(fleet.trip("labels.customer:zeta")).expect(200)
    return fleet.ask(run="ticket-812").expect(423).trip
