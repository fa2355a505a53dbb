import json

from tests.otlp.helpers import export, send, span


def test_the_policy_reads_amounts_and_labels_from_a_tool_spans_arguments(server):
    fleet = server.fleet(
        "name: refunds, signal: amounts.refund, per: labels.customer, limit: 100",
        tools="{refund: {amounts: {refund: amount}, labels: {customer: order.customer}}}",
    )
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}

    for number, amount in enumerate([60, "lots", 70], 1):
        arguments = json.dumps({"amount": amount, "order": {"customer": "acme"}})
        send(fleet, export(span(number, tool | {"gen_ai.tool.call.arguments": arguments}))).expect(200)

    assert len(fleet.list("actions")) == 3
    assert fleet.used("refunds", "labels.customer:acme") == 130
    assert [trip["subject"] for trip in fleet.list("trips")] == ["labels.customer:acme"]
