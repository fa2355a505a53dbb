"""What the scripted provider's answers look like in each API, whole and as a stream of three stages."""

import json
import secrets
from dataclasses import dataclass, field


@dataclass
class Call:
    """A tool call that the model makes."""

    name: str
    args: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_7{secrets.token_hex(10)}")

    @property
    def pieces(self):
        text = json.dumps(self.args)
        return text[:3], text[3:]


class Answer:
    def __init__(self, request, say):
        self.body, self.say = request.json, say
        self.streams = bool(self.body.get("stream")) or "alt=sse" in request.path
        self.model = self.body.get("model")
        self.id = secrets.token_hex(12)

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


class Chat(Answer):
    failure = {"error": {"type": "server_error", "message": "It broke."}}

    def frame(self, event):
        return f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()

    def whole(self):
        calls = [self._call(call, json.dumps(call.args)) for call in self.say.calls]
        message = {"role": "assistant", "content": self.say.text, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        return self._envelope("chat.completion", [choice], usage=self._usage())

    def opening(self):
        yield self._delta({"role": "assistant", "content": self.say.text})

    def calling(self):
        for index, call in enumerate(self.say.calls):
            first, rest = call.pieces
            yield self._delta({"tool_calls": [{"index": index, **self._call(call, first)}]})
            yield self._delta({"tool_calls": [{"index": index, "function": {"arguments": rest}}]})

    def closing(self):
        yield self._delta({}, "tool_calls" if self.say.calls else "stop")
        if self.body.get("stream_options", {}).get("include_usage"):
            yield self._envelope("chat.completion.chunk", [], usage=self._usage())
        yield "[DONE]"

    def _call(self, call, arguments):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}

    def _delta(self, delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return self._envelope("chat.completion.chunk", [choice])

    def _envelope(self, kind, choices, **more):
        return {"id": self.id, "object": kind, "created": 1, "model": self.model, "choices": choices, **more}

    def _usage(self):
        sent, written = self.say.input, self.say.output
        return {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}


class Embeddings(Answer):
    def whole(self):
        data = [{"object": "embedding", "index": 0, "embedding": [0.25, 0.5]}]
        usage = {"prompt_tokens": self.say.input, "total_tokens": self.say.input}
        return {"object": "list", "model": self.model, "data": data, "usage": usage}


class Responses(Answer):
    failure = {"type": "error", "code": "server_error", "message": "It broke."}

    def whole(self):
        usage = {
            "input_tokens": self.say.input,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": self.say.output,
            "total_tokens": self.say.input + self.say.output,
        }
        return self._response("completed", [self._message(), *map(self._call, self.say.calls)], usage=usage)

    def opening(self):
        message, place = self._message(), {"item_id": "msg_1", "output_index": 0, "content_index": 0}
        yield {"type": "response.created", "response": self._response("in_progress", [])}
        yield {"type": "response.output_item.added", "output_index": 0, "item": message | {"content": []}}
        yield {"type": "response.content_part.added", **place, "part": message["content"][0] | {"text": ""}}
        yield {"type": "response.output_text.delta", **place, "delta": self.say.text}
        yield {"type": "response.output_item.done", "output_index": 0, "item": message}

    def calling(self):
        for index, call in enumerate(self.say.calls, 1):
            item, place = self._call(call), {"output_index": index}
            yield {"type": "response.output_item.added", **place, "item": item | {"arguments": ""}}
            for piece in call.pieces:
                yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
            yield {"type": "response.output_item.done", **place, "item": item}

    def closing(self):
        yield {"type": "response.completed", "response": self.whole()}

    def _message(self):
        content = [{"type": "output_text", "text": self.say.text, "annotations": []}]
        return {"type": "message", "id": "msg_1", "role": "assistant", "content": content}

    def _call(self, call):
        arguments = json.dumps(call.args)
        return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}

    def _response(self, status, output, **more):
        head = {"id": f"resp_{self.id}", "object": "response", "created_at": 1, "model": self.model}
        return {**head, "status": status, "output": output, **more}


class Messages(Answer):
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "It broke."}}

    def whole(self):
        texts = [{"type": "text", "text": self.say.text}] if self.say.text else []
        content = [*texts, *map(self._call, self.say.calls)]
        return self._message(content, self.say.output) | self._stop()

    def opening(self):
        yield {"type": "message_start", "message": self._message([], 1)}
        if self.say.text:
            delta = {"type": "text_delta", "text": self.say.text}
            yield from self._block(0, {"type": "text", "text": ""}, [delta])

    def calling(self):
        for index, call in enumerate(self.say.calls, bool(self.say.text) + 0):
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in call.pieces]
            yield from self._block(index, self._call(call) | {"input": {}}, deltas)

    def closing(self):
        yield {"type": "message_delta", "delta": self._stop(), "usage": {"output_tokens": self.say.output}}
        yield {"type": "message_stop"}

    def _block(self, index, block, deltas):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}

    def _call(self, call):
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.args}

    def _message(self, content, output):
        head = {"id": f"msg_{self.id}", "type": "message", "role": "assistant", "model": self.model}
        return head | {"content": content, "usage": {"input_tokens": self.say.input, "output_tokens": output}}

    def _stop(self):
        return {"stop_reason": "tool_use" if self.say.calls else "end_turn"}


class Gemini(Answer):
    """Its calls have no ids."""

    failure = {"error": {"code": 500, "status": "INTERNAL", "message": "It broke."}}

    def frame(self, event):
        return f"data: {json.dumps(event)}\r\n\r\n".encode()

    def whole(self):
        return self._chunk([{"text": self.say.text}, *map(self._call, self.say.calls)], last=True)

    def opening(self):
        yield self._chunk([{"text": self.say.text}])

    def calling(self):
        return [self._chunk([self._call(call)]) for call in self.say.calls]

    def closing(self):
        yield self._chunk([{"text": ""}], last=True)

    def _call(self, call):
        return {"functionCall": {"name": call.name, "args": call.args}}

    def _chunk(self, parts, last=False):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        usage = {"promptTokenCount": self.say.input}
        if last:
            candidate["finishReason"], usage["candidatesTokenCount"] = "STOP", self.say.output
        return {"candidates": [candidate], "usageMetadata": usage}


_BY_ENDING = {
    "/chat/completions": Chat,
    "/embeddings": Embeddings,
    "/responses": Responses,
    "/messages": Messages,
    ":generateContent": Gemini,
    ":streamGenerateContent": Gemini,
}


def answer_to(request, say):
    """None unless the request is a model call."""
    path = request.path.partition("?")[0]
    return next((kind(request, say) for ending, kind in _BY_ENDING.items() if path.endswith(ending)), None)
