"""Freezes what this release stores, for later releases to open. A frozen folder is never made again.

python -m tests.compatibility.freeze FOLDER     (which holds a policy.yaml)
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import Fleet, Server, eventually

FLEET = "shop"
SETTINGS = {"BREAKER_AUDIT_KEY": "the audit key of the frozen fixtures, and of nothing else"}
SETTINGS |= {"BREAKER_RETENTION_DAYS": "36500", "BREAKER_URL": "http://localhost:8000"}
LASTING_RULES = ("budget", "errors", "retries", "ping-pong", "spread", "flagged", "runs")
ARGUMENTS = {"order": 17, "nonce": "a81f3c9e77d2"}


def stored(fleet):
    """All that the API shows and that does not change with time."""
    lists = {route: fleet.list(route) for route in ("trips", "kills", "actions", "audit")}
    lists["meters"] = [meter for meter in fleet.list("meters") if meter["rule"] in LASTING_RULES]
    return lists


def live(server, fleet):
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


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch), **SETTINGS) as server:
        server.admin.put(f"fleets/{FLEET}", {"policy": (folder / "policy.yaml").read_text()}).expect(201)
        fleet = Fleet(server, FLEET, server.admin.post("tokens", {"fleet": FLEET}).token)
        live(server, fleet)
        facts = {"tokens": {"admin": server.admin.token, "agent": fleet.token}, "lists": stored(fleet)}
        facts["head"] = server.cli("audit", "verify").stdout.strip()
        (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
        server.cli("backup", folder / "backup.zip")
        with closing(sqlite3.connect(server.home / "breaker.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/copy"])
        (folder / "breaker.sqlite3.gz").write_bytes(gzip.compress(Path(scratch, "copy").read_bytes()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
