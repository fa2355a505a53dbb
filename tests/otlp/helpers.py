"""Exports that are made by hand."""

import json
import time

from tests.client.scripted import USAGE

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
CHAT = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "scripted",
    "gen_ai.usage.input_tokens": USAGE["input"],
    "gen_ai.usage.cache_read.input_tokens": USAGE["cached"],
    "gen_ai.usage.output_tokens": USAGE["output"],
}
GZIP = {"Content-Encoding": "gzip"}


def span(number, attributes, **fields):
    def value(item):
        return {"intValue": str(item)} if isinstance(item, int) else {"stringValue": item}

    return {
        "traceId": "5B8EFFF798038103D269B633813FC60C",
        "spanId": f"{number:016X}",
        "endTimeUnixNano": str(time.time_ns()),
        "someNewField": 1,
        "attributes": [{"key": key, "value": value(item)} for key, item in attributes.items()],
        **fields,
    }


def export(*spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}).encode()


def send(fleet, body, headers=JSON, token=None):
    return fleet.server.request("POST", "/v1/traces", body, token=token or fleet.token, headers=headers)


def field(number, content=b""):
    """A protobuf field that holds a message."""
    size, head = len(content), [number << 3 | 2]
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + content
