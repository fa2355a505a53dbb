"""A provider of chat completions that costs almost nothing. Under /stalled, its streams never end.

python -m benchmarks.model_provider PORT
"""

import asyncio
import json
import sys

import uvloop
from aiohttp import web

USAGE = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
ENVELOPE = {"id": "chatcmpl-1", "created": 1_750_000_000, "model": "gpt-4o-mini"}
WRITES = 10  # of ten chunks each


def event(choices, **more):
    return b"data: %s\n\n" % json.dumps({**ENVELOPE, "choices": choices, **more}).encode()


TEXT = event([{"index": 0, "delta": {"content": "word "}, "finish_reason": None}]) * 10
END = (
    event([{"index": 0, "delta": {}, "finish_reason": "stop"}]) + event([], usage=USAGE) + b"data: [DONE]\n\n"
)
DONE = {"index": 0, "message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}
WHOLE = json.dumps({**ENVELOPE, "choices": [DONE], "usage": USAGE})


async def answer(request):
    body, way = await request.read(), request.match_info["way"]
    if b'"stream": true' not in body and b'"stream":true' not in body:
        return web.json_response(text=WHOLE)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for _ in range(WRITES):
        await response.write(TEXT)
        await asyncio.sleep(3600 if way == "stalled" else 0.001)
    await response.write_eof(END)
    return response


if __name__ == "__main__":
    application = web.Application(client_max_size=32 * 1024**2)
    application.router.add_post("/{way}/chat/completions", answer)
    options = {"backlog": 2048, "access_log": None, "handler_cancellation": True, "print": None}
    web.run_app(application, host="127.0.0.1", port=int(sys.argv[1]), loop=uvloop.new_event_loop(), **options)
