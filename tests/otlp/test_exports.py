import gzip
import time
from decimal import Decimal

import pytest

from tests.client.helpers import history
from tests.client.scripted import COST, PRICES
from tests.otlp.helpers import CHAT, GZIP, JSON, PROTOBUF, export, send, span

BUDGET = "name: budget, signal: spend, per: fleet, limit: 5"


@pytest.fixture
def fleet(server):
    return server.fleet(BUDGET, "name: same-retry, signal: retry_streak, limit: 2", prices=PRICES)


@pytest.fixture(params=["none", "gzip", "deflate"])
def tracing(request, fleet, monkeypatch):
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", f"Authorization=Bearer%20{fleet.token}")
    url = f"{fleet.server.url}/v1/traces"
    exporter = OTLPSpanExporter(url, compression=Compression(request.param), timeout=60)
    provider = TracerProvider(resource=Resource({"service.name": "Shop"}))
    provider.add_span_processor(BatchSpanProcessor(exporter))
    yield provider
    provider.shutdown()


def test_the_real_exporters_spans_are_charged_once_and_trip(fleet, tracing):
    tracer = tracing.get_tracer(__name__)
    with tracer.start_as_current_span(
        "agent", attributes=CHAT | {"gen_ai.operation.name": "invoke_agent"}
    ) as root:
        tracer.start_span("GET /health", attributes={"http.request.method": "GET"}).end()
        tracer.start_span("chat", attributes=CHAT).end()
        for spacing in range(4):
            call = {
                "gen_ai.tool.name": "Book",
                "gen_ai.tool.call.arguments": '{"seat":' + " " * spacing + "1}",
            }
            with (
                pytest.raises(OSError, match="full"),
                tracer.start_as_current_span(
                    "tool", attributes=call | {"gen_ai.operation.name": "execute_tool"}
                ),
            ):
                raise OSError("full")
    assert tracing.force_flush(60_000)

    run = f"{root.get_span_context().trace_id:032x}"
    expected = [("shop", run, "chat", "ok")] + [("shop", run, "book", "error")] * 4
    assert history(fleet, None, "agent", "run", "action", "outcome") == expected
    assert fleet.used("budget", "fleet") == COST
    assert fleet.ask("shop").rule == "same-retry"


def test_json_is_understood_and_a_span_sent_twice_counts_once(fleet):
    body = export(span(10, CHAT | {"gen_ai.agent.name": "Billing", "gen_ai.conversation.id": "talk-1"}))
    for resent in (body, body.replace(b"5B8EFFF7", b"5b8efff7")):
        assert send(fleet, resent).expect(200).json == {}

    assert history(fleet, None, "agent", "run", "kind", "target") == [
        ("billing", "talk-1", "model", "scripted")
    ]
    assert fleet.used("budget", "fleet") == COST


def test_older_attribute_names_are_priced_alike(fleet):
    usage = {"prompt_tokens": 400, "cache_read_input_tokens": 600, "completion_tokens": 100}
    older = {"gen_ai.request.model": "scripted"} | {
        f"gen_ai.usage.{key}": count for key, count in usage.items()
    }
    send(fleet, export(span(1, older))).expect(200)

    assert fleet.used("budget", "fleet") == COST


def test_a_bad_span_spoils_no_other_even_in_a_long_export(fleet):
    tiny = {**CHAT, "gen_ai.usage.output_tokens": 0, "gen_ai.usage.input_tokens": 600}
    spans = [span(number, tiny) for number in range(1, 1101)]
    reply = send(fleet, export(*spans, span(0xBAD, CHAT | {"gen_ai.usage.output_tokens": -1}))).expect(200)

    assert reply.partialSuccess["rejectedSpans"] == "1"
    assert "bad" in reply.partialSuccess["errorMessage"]
    assert fleet.used("budget", "fleet") == 1100 * Decimal("0.0006")


def test_a_pinned_token_names_the_agent_until_it_is_revoked(server, fleet):
    pinned = server.admin.post("tokens", {"fleet": fleet.name, "agent": "billing"}).expect(201)
    send(fleet, export(span(1, CHAT)), token=pinned.token).expect(200)
    server.admin.request("DELETE", f"tokens/{pinned.id}").expect(204)

    send(fleet, export(), token=pinned.token).expect(401)
    assert history(fleet, None, "agent") == [("billing",)]


BAD_EXPORTS = {
    "not json": (b"{", JSON, 400),
    "wrong shape": (b'{"resourceSpans": 1}', JSON, 400),
    "deep": (b'{"x":' + b"[" * 100_000, JSON, 400),
    "not gzip": (b"{}", JSON | GZIP, 400),
    "cut gzip": (gzip.compress(b"{}")[:-4], JSON | GZIP, 400),
    "other type": (b"{}", {"Content-Type": "text/plain"}, 415),
}


@pytest.mark.parametrize("case", BAD_EXPORTS)
def test_a_bad_export_is_refused_with_a_status_that_is_not_retried(fleet, case):
    body, headers, status = BAD_EXPORTS[case]

    assert send(fleet, body, headers).expect(status).message


def test_a_protobuf_request_is_refused_in_protobuf(fleet):
    import httpx
    from google.rpc.status_pb2 import Status

    headers = PROTOBUF | {"Authorization": f"Bearer {fleet.token}"}
    reply = httpx.post(f"{fleet.server.url}/v1/traces", content=b"\xff\xff", headers=headers, timeout=60)

    assert (reply.status_code, reply.headers["Content-Type"]) == (400, PROTOBUF["Content-Type"])
    assert "not an OTLP trace export" in Status.FromString(reply.content).message


@pytest.mark.parametrize("field", ["status", "events", "links", "parentSpanId", "startTimeUnixNano", "name"])
def test_null_stands_for_a_fields_default(fleet, field):
    assert send(fleet, export(span(1, CHAT, **{field: None}))).expect(200).json == {}
    assert history(fleet, None, "outcome") == [("ok",)]


def test_a_calls_two_spans_count_once_even_in_two_exports_under_two_names(fleet):
    answer = CHAT | {"gen_ai.response.id": "chatcmpl-0123456789abcdef0123"}
    send(fleet, export(span(1, answer))).expect(200)
    send(fleet, export(span(2, answer | {"gen_ai.agent.name": "planner"}))).expect(200)

    assert fleet.used("budget", "fleet") == COST


@pytest.mark.parametrize("response", ["chatcmpl-1", "chatcmpl-the-same-for-every-answer"])
def test_calls_count_apart_when_a_server_gives_all_answers_one_id(fleet, response):
    answer = CHAT | {"gen_ai.response.id": response}
    calls = [span(number, answer, startTimeUnixNano=str(time.time_ns())) for number in (1, 2, 3)]
    send(fleet, export(*calls)).expect(200)

    assert fleet.used("budget", "fleet") == 3 * COST


def test_a_model_call_inside_another_counts_if_it_has_its_own_answer(fleet):
    inner = span(1, CHAT | {"gen_ai.response.id": "a"}, parentSpanId=f"{2:016x}")
    send(fleet, export(inner, span(2, CHAT | {"gen_ai.response.id": "b"}))).expect(200)

    assert fleet.used("budget", "fleet") == 2 * COST
