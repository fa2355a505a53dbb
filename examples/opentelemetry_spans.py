"""An agent that only emits spans. They trip its breaker, but the agent has to check and stop by itself."""

import os

import httpx
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

url, headers = os.environ["BREAKER_URL"], {"Authorization": f"Bearer {os.environ['BREAKER_TOKEN']}"}

provider = TracerProvider(resource=Resource({"service.name": "observed"}))
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces", headers=headers)))
tracer = provider.get_tracer(__name__)

dear_call = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.usage.input_tokens": 120_000,
    "gen_ai.usage.output_tokens": 16_000,
}

for _ in range(1000):
    tracer.start_span("chat gpt-4o", attributes=dear_call).end()
    status = httpx.get(f"{url}/api/v1/status", params={"agent": "observed"}, headers=headers).json()
    if not status["allowed"]:
        print("Stopped:", status["stops"][0]["detail"], status["stops"][0]["url"])
        break
