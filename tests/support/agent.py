"""An agent that talks to a model through the proxy, in any wire format, with no SDK."""

import json
from http.client import HTTPConnection

from tests.support.provider import Say

KEY = "provider-key-5be1c0de77"
APIS = {"chat": "openai", "responses": "openai", "messages": "anthropic", "gemini": "gemini"}
FORMATS = tuple(APIS)
MODEL = "m-1"
PRICES = '{"m-*": {input: 10000, output: 100000}}'  # a cent for a token of input, and ten for one of output


def add_upstream(fleet, provider, form, **fields):
    """Makes the provider an upstream of the fleet, named after the format, and gives its base URL."""
    url = provider.url + ("/v1" if APIS[form] == "openai" else "")
    body = {"api": APIS[form], "url": url, "key": KEY, **fields}
    fleet.server.admin.put(f"fleets/{fleet.name}/upstreams/{form}", body).expect(200, 201)
    return f"{fleet.server.url}/proxy/{form}"


class Agent:
    """Its name is "bot". `history` is the conversation so far."""

    def __init__(self, fleet, form="chat", *, stream=False, text="Do the task.", headers=None):
        self.fleet, self.form, self.stream = fleet, form, stream
        self.headers = {"Breaker-Agent": "bot", **(headers or {})}
        self.history = [self._message("user", text)]

    @property
    def path(self):
        gemini = (
            f"/v1beta/models/{MODEL}:{'streamGenerateContent?alt=sse' if self.stream else 'generateContent'}"
        )
        paths = {"chat": "/chat/completions", "responses": "/responses", "messages": "/v1/messages"}
        return f"/proxy/{self.form}{paths.get(self.form, gemini)}"

    def body(self, **more):
        if self.form == "gemini":
            return {"contents": self.history, **more}
        conversation = {"input" if self.form == "responses" else "messages": self.history}
        return {"model": MODEL, "stream": self.stream, **conversation, **more}

    def send(self, **more):
        return self.post(self.body(**more))

    def post(self, body, path=None):
        return self.fleet.server.request("POST", path or self.path, body, headers=self._headers())

    def open(self):
        """Sends the request, and gives its connection with the answer unread."""
        connection = HTTPConnection("127.0.0.1", self.fleet.server.port, timeout=60)
        connection.request("POST", self.path, json.dumps(self.body()), self._headers())
        return connection

    def hears(self, answer, question):
        """Adds the model's answer, and the person's next message."""
        self.history += [self._message("assistant", answer), self._message("user", question)]

    def ran(self, *steps):
        """Adds one answer's tool calls, each given with its result."""
        self.history += _STEPS[self.form](steps)

    def work(self, provider, steps):
        """Plays steps of a call and its result, and gives how many of the calls reached the agent."""
        for done, (call, result) in enumerate(steps):
            provider.will(Say(calls=[call]))
            if not has_call(reply := self.send(), call):
                assert refusal_in(reply), reply
                return done
            self.ran((call, result))
        return len(steps)

    def _headers(self):
        token = self.fleet.token
        keys = {"messages": {"x-api-key": token}, "gemini": {"x-goog-api-key": token}}
        return keys.get(self.form, {"Authorization": f"Bearer {token}"}) | self.headers

    def _message(self, role, text):
        if self.form == "gemini":
            return {"role": role.replace("assistant", "model"), "parts": [{"text": text}]}
        return {"role": role, "content": text}


def has_call(reply, call):
    return f'"name": "{call.name}"' in reply.text


def error_in(reply):
    """The error that is the answer, or that ends its stream."""
    last = reply.text.strip().splitlines()[-1].removeprefix("data: ")
    return json.loads(last).get("error") if last.startswith("{") else None


def refusal_in(reply):
    """The sentence of a refusal that stops every client."""
    error = error_in(reply) or {}
    is_final = error.get("type") == "billing_error" or error.get("status") == "FAILED_PRECONDITION"
    return error["message"] if is_final and reply.status in (200, 400) else None


def _chat(steps):
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.args)},
        }
        for call, _ in steps
    ]
    results = [{"role": "tool", "tool_call_id": call.id, "content": result} for call, result in steps]
    return [{"role": "assistant", "tool_calls": calls}, *results]


def _responses(steps):
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json.dumps(call.args)}
        for call, _ in steps
    ]
    return calls + [
        {"type": "function_call_output", "call_id": call.id, "output": text} for call, text in steps
    ]


def _messages(steps):
    calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.args} for call, _ in steps]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in steps]
    return [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]


def _gemini(steps):
    calls = [{"functionCall": {"name": call.name, "args": call.args}} for call, _ in steps]
    results = [
        {"functionResponse": {"name": call.name, "response": {"output": text}}} for call, text in steps
    ]
    return [{"role": "model", "parts": calls}, {"role": "user", "parts": results}]


_STEPS = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}
