"""Sends the bodies that the manual gives for n8n, with each expression filled in as n8n documents it."""

import json
import re

from tests.support.processes import ROOT

RECIPE = (ROOT / "docs/reference/integrations.md").read_text().partition("\n## n8n\n")[2]
WIRE = {"to": "acme", "amount": 40}


def body(node, expressions):
    [row] = re.findall(rf"^\| {node} \|.*", RECIPE, re.MULTILINE)
    return {
        name: re.sub(r"{{ (.+?) }}", lambda found: str(expressions[found[1]]), template)
        for name, template in re.findall(r"`(\w+)`: `(.+?)`", row)
    }


def ask(fleet, item, index=0, loop=0):
    expressions = {"$execution.id": 812, "$runIndex": loop, "$itemIndex": index}
    return fleet.ask(**body("Ask", expressions | {"JSON.stringify($json)": json.dumps(item)}), cost="0.5")


def report(fleet, permit, error=""):
    return fleet.post("reports", body("Report", {"$('Ask').item.json.id": permit.id, "$json.error": error}))


def test_a_retry_counts_once_and_each_item_and_loop_counts(server):
    fleet = server.fleet("name: budget, signal: spend, limit: 10", "name: errors, signal: errors, limit: 5")

    for index, loop, error in [(0, 0, ""), (1, 0, ""), (0, 1, "declined")]:
        for permit in [ask(fleet, WIRE, index, loop).expect(200) for _try in range(2)]:
            report(fleet, permit, error).expect(200)

    assert (fleet.used("budget"), fleet.used("errors")) == (1.5, 1)


def test_an_approver_sees_the_item_and_a_retry_keeps_the_approved_permit(server):
    fleet = server.fleet("name: wires, signal: actions, limit: 0, effect: hold")
    hold = ask(fleet, WIRE).expect(429).hold

    assert server.admin.get(f"holds/{hold}").args == WIRE
    server.admin.approve(hold).expect(200)
    assert ask(fleet, WIRE).expect(200).id == ask(fleet, WIRE).expect(200).id
