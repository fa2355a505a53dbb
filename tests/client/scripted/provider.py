"""A model provider on loopback that speaks OpenAI's and Anthropic's formats."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.client.scripted import USAGE

TOTAL, CACHED, OUTPUT = USAGE.values()
WORDS = ["word " * 8] * 3

CHAT = {
    "prompt_tokens": TOTAL,
    "completion_tokens": OUTPUT,
    "prompt_tokens_details": {"cached_tokens": CACHED},
}
RESPONSES = {
    "input_tokens": TOTAL,
    "output_tokens": OUTPUT,
    "input_tokens_details": {"cached_tokens": CACHED},
}
MESSAGES = {"input_tokens": TOTAL - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}


def chat_events(request):
    for word in WORDS:
        yield {"choices": [{"index": 0, "delta": {"content": word}}]}
    if request.get("stream_options", {}).get("include_usage"):
        yield {"choices": [], "usage": CHAT}
    yield "[DONE]"


def response_events(request):
    for word in WORDS:
        yield {"type": "response.output_text.delta", "delta": word}
    yield {"type": "response.completed", "response": {"output": [], "usage": RESPONSES}}


def message_events(request):
    opening = {"role": "assistant", "content": [], "usage": {**MESSAGES, "output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for word in WORDS:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


ROUTES = {
    "/chat/completions": (CHAT, chat_events),
    "/responses": (RESPONSES, response_events),
    "/v1/messages": (MESSAGES, message_events),
    "/v1/messages/count_tokens": ({}, None),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(request)
        usage, events = ROUTES[self.path]
        self.send_response(provider.status)
        if provider.status != 200 or not request.get("stream"):
            if provider.stalls:
                provider.closing.wait()
                return
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(gzip.compress(json.dumps({"content": [], "usage": usage}).encode()))
            return
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            text = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            self.wfile.write(text[:20])
            self.wfile.write(text[20:])
            if provider.stalls and b"word" in text:
                provider.closing.wait()
                return

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """With `stalls` set, an answer never comes and a stream never gets past its first words."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.status, self.stalls = [], 200, False
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
