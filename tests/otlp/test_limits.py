"""An export up to the limits is booked whole, and one past them is refused before it is read."""

import gzip
import io
import tracemalloc
from contextlib import suppress
from random import Random

import pytest
from google.protobuf.json_format import Parse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from breaker.engine.errors import Invalid, TooLarge
from breaker.gate.otlp import conventions, from_json, from_protobuf
from breaker.gate.otlp.spans import Export
from breaker.gate.otlp.wire import MAX_EXPORT_BYTES, MAX_SPANS, MIB
from tests.client.scripted import COST, PRICES
from tests.otlp.helpers import CHAT, GZIP, JSON, PROTOBUF, export, field, send, span
from tests.otlp.test_instrumentations import EXPORTS


def listed(before, count, after):
    return before + b",".join([b"{}"] * count) + after


# An export of so many empty parts, by encoding and part.
EMPTY = {
    "protobuf groups": lambda count: field(1) * count,
    "protobuf scopes": lambda count: field(1, field(2) * count),
    "protobuf spans": lambda count: field(1, field(2, field(2) * count)),
    "json groups": lambda count: listed(b'{"resourceSpans":[', count, b"]}"),
    "json scopes": lambda count: listed(b'{"resourceSpans":[{"scopeSpans":[', count, b"]}]}"),
    "json spans": lambda count: listed(b'{"resourceSpans":[{"scopeSpans":[{"spans":[', count, b"]}]}]}"),
}
ATTRIBUTES = {
    "protobuf attributes": lambda count: field(1, field(2, field(2, field(9) * count))),
    "json attributes": lambda count: listed(
        b'{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[', count, b"]}]}]}]}"
    ),
}


@pytest.fixture
def fleet(server):
    return server.fleet("name: budget, signal: spend, per: fleet, limit: 5", prices=PRICES)


def read(name, body):
    reader = from_json if "json" in name else from_protobuf
    result = Export(io.BytesIO(), None)
    result.read(reader.read_spans(body, conventions.WANTED))
    return result


@pytest.mark.parametrize("case", EMPTY)
def test_the_limit_on_spans_and_groups_is_exact(fleet, case):
    headers = (JSON if "json" in case else PROTOBUF) | GZIP

    send(fleet, gzip.compress(EMPTY[case](MAX_SPANS)), headers).expect(200)
    assert "100,000" in send(fleet, gzip.compress(EMPTY[case](MAX_SPANS + 1)), headers).expect(413).text


@pytest.mark.parametrize("case", EMPTY | ATTRIBUTES)
def test_millions_of_empty_parts_are_refused_without_being_built(case):
    body = bytearray((EMPTY | ATTRIBUTES)[case](2_000_000))
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            read(case, body)
        assert tracemalloc.get_traced_memory()[1] < 10 * MIB
    finally:
        tracemalloc.stop()


def test_the_limit_on_size_is_exact(fleet):
    body = export(span(1, CHAT)).ljust(MAX_EXPORT_BYTES)

    assert "64 MiB" in send(fleet, gzip.compress(body + b" ", 1), JSON | GZIP).expect(413).message
    assert fleet.list("actions") == []
    send(fleet, gzip.compress(body, 1), JSON | GZIP).expect(200)
    assert fleet.used("budget", "fleet") == COST


@pytest.mark.parametrize("headers", [JSON, PROTOBUF], ids=["json", "protobuf"])
def test_spans_that_carry_long_prompts_lose_no_spend(fleet, headers):
    body = export(*[span(n, CHAT | {"gen_ai.input.messages": "x" * MIB}) for n in range(1, 11)])
    if headers == PROTOBUF:
        body = Parse(body, ExportTraceServiceRequest(), ignore_unknown_fields=True).SerializeToString()

    send(fleet, body, headers).expect(200)

    assert fleet.used("budget", "fleet") == 10 * COST


@pytest.mark.parametrize("name", ["vercel+OpenTelemetry.json.gz", "langchain+openllmetry_langchain.pb.gz"])
def test_a_damaged_export_is_read_or_refused_and_breaks_nothing(name):
    whole, dice, accepted = gzip.decompress((EXPORTS / name).read_bytes()), Random(1), set()
    for _ in range(300):
        body = bytearray(whole)
        for _ in range(dice.randint(1, 8)):
            body[dice.randrange(len(body))] = dice.randrange(128)
        with suppress(Invalid):
            damaged = read(name, body)
            accepted.add(sum(len(damaged.reports(batch)) for batch in damaged.batches()))

    assert max(accepted) >= 5 > min(accepted)
