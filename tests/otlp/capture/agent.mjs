// Usage: node agent.mjs INTEGRATION, a class of @ai-sdk/otel. capture.py runs it.
import { openai } from "@ai-sdk/openai";
import * as integrations from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry, stepCountIs, tool } from "ai";
import { z } from "zod";

const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": "shop" }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
registerTelemetry(new integrations[process.argv[2]]());

const search = tool({
  description: "Search the shop.",
  inputSchema: z.object({ query: z.string() }),
  execute: async () => "The shop is closed.",
});
await generateText({
  model: openai.chat("gpt-4o"),
  prompt: "Find kettles.",
  tools: { search },
  stopWhen: stepCountIs(5),
});
await provider.shutdown();
