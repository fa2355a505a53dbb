"""The Anthropic client, with a model whose every answer is long and costly."""

import anthropic
import httpx2

from breaker_client import Breaker, Capped
from breaker_client.integrations.sdk import guard

answer = {"type": "message", "content": [], "usage": {"input_tokens": 150_000, "output_tokens": 8_000}}
provider = httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=answer)))
plain = anthropic.Anthropic(api_key="none", base_url="http://127.0.0.1", http_client=provider)

client = guard(plain, Breaker(agent="novelist", on_warning=print))

try:
    for chapter in range(1, 1000):
        prompt = {"role": "user", "content": f"Write chapter {chapter}."}
        client.messages.create(model="claude-sonnet-4-6", max_tokens=8_000, messages=[prompt])
except Capped as cap:
    print("Capped:", cap.detail)
