"""The OpenAI client, retried without end against a provider that keeps refusing the request."""

import httpx2
import openai

from breaker_client import Breaker, Stopped
from breaker_client.integrations.sdk import guard

provider = httpx2.MockTransport(lambda request: httpx2.Response(400, json={"error": {"message": "too long"}}))
plain = openai.OpenAI(
    api_key="none", base_url="http://127.0.0.1", http_client=httpx2.Client(transport=provider)
)

client = guard(plain, Breaker(agent="summarizer"))

try:
    while True:
        try:
            client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Sum up."}])
        except openai.APIError as error:
            print("Trying again:", error)
except Stopped as stop:
    print("Stopped:", stop.detail, stop.url)
