"""What the relay asks of a wire format: to read a conversation, to read an answer, and to word an error."""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, TypeAlias

from breaker.engine.state.content import Content
from breaker.proxy import jsontext, sse
from breaker.proxy.problems import Problem

Json: TypeAlias = dict[str, Any]

# Formats read JSON as if it had the right shape. These are what it raises when it has not.
SHAPE_ERRORS = (AttributeError, LookupError, RecursionError, TypeError, ValueError)

_RANDOM_ID = re.compile(r"(?=.*[A-Z]|(?:.*\d){3})(?=.*[A-Za-z0-9]{9})[\w.:-]{9,200}", re.ASCII)


class Human(NamedTuple):
    text: str


class ToolCall(NamedTuple):
    id: str
    name: str = ""
    arguments: object = None
    encoded: bool = False  # whether the arguments are JSON text
    by_id_alone: bool = False  # whether its result may come back without it

    @property
    def has_unique_id(self) -> bool:
        return len(self.id) <= 200 and _RANDOM_ID.fullmatch(self.id) is not None

    def args(self) -> object:
        """Broken JSON is given as a digest, so that a rule on an amount in it refuses the call."""
        if not (self.encoded and isinstance(self.arguments, str)):
            return self.arguments
        try:
            return jsontext.loads(self.arguments.strip() or "{}")
        except ValueError:
            return {"$digest": digest(self.arguments), "preview": self.arguments[:1000]}

    def signature(self) -> str:
        """The same when the client sends the call back, however it writes the arguments."""
        return (
            self.id if self.by_id_alone else digest(self.id, self.name, Content.of(self.args() or {}).digest)
        )


class ToolResult(NamedTuple):
    call: ToolCall
    content: object  # text, or a list of parts
    failed: bool = False


Step: TypeAlias = Human | ToolCall | ToolResult | None  # None is anything else that the model said


class Event(Enum):
    """What an event of a stream is to the relay."""

    TEXT = auto()  # or anything else that may be sent at once
    CALL = auto()  # part of a tool call
    CLOSING = auto()  # says that the answer is complete, though more may follow
    LAST = auto()
    HIDDEN = auto()  # the proxy asked for it, and the agent did not
    ERROR = auto()


class Answer:
    """Collects what one answer holds, from its body or from its events."""

    markers: ClassVar[tuple[bytes, ...]] = ()  # An event that holds none of these is not parsed.
    text_fields: ClassVar[bytes] = b"text"  # a pattern for the names of fields that hold output
    output_field: ClassVar[str | None] = None  # in usage that comes before the answer is complete
    ping = b": waiting\n\n"
    in_background = False

    def __init__(self, request: Json) -> None:
        self.id: str | None = None
        self.model: str | None = None
        self.usage: Json = {}  # as the provider sent it
        self.beside_usage: Json = {}  # what else bears on the price
        self.characters = 0
        self.finished = False
        self.error: str | None = None
        self._calls: dict[object, ToolCall] = {}
        self._pieces: dict[object, list[str]] = {}  # of the arguments of each streamed call

    def read_whole(self, body: Any) -> None:
        raise NotImplementedError

    def read_part(self, event: Json) -> Event:
        raise NotImplementedError

    def read_body(self, raw: bytes) -> None:
        self.finished = True
        self.read_whole(jsontext.loads(raw))
        if not self.usage:
            self.count_text(raw)

    def read_event(self, data: bytes) -> Event:
        return self.read_part(jsontext.loads(data)) if data else Event.TEXT

    def count_text(self, raw: bytes) -> None:
        texts = re.findall(rb'"(?:%s)": ?"([^"\\]*+(?:\\.[^"\\]*+)*+)' % self.text_fields, raw)
        self.characters += sum(map(len, texts))

    def usage_so_far(self, arrived_tokens: int) -> Json | None:
        if not self.usage:
            return None
        usage = self.beside_usage | self.usage
        if not self.finished and self.output_field:
            stated = usage.get(self.output_field)
            output = max(stated, arrived_tokens) if isinstance(stated, int) else arrived_tokens
            usage |= {self.output_field: output, "estimated": True}
        return usage

    def calls(self) -> list[ToolCall]:
        return [
            call._replace(arguments=text, encoded=True)
            if (text := "".join(self._pieces.get(key, ())))
            else call
            for key, call in self._calls.items()
        ]

    def drop_calls(self) -> None:
        self._calls.clear()

    def link_keys(self) -> list[str]:
        """The ids by which a later request may continue from this answer."""
        return []

    def before_refusal(self, problem: Problem) -> bytes:
        """Events that must come before the error that takes the place of a stream's tool calls."""
        return b""

    def _note(self, model: object, usage: object) -> None:
        if model and isinstance(model, str):
            self.model = model
        if isinstance(usage, dict):
            self.usage |= {name: value for name, value in usage.items() if value is not None}

    def _fail(self, error: object) -> Event:
        self.error = f"The provider reported an error. {_kind_of(error)}".strip()
        return Event.ERROR


class Format:
    """Its defaults are those of OpenAI's APIs."""

    action: ClassVar[str] = "chat"
    answer: ClassVar[type[Answer]]
    error_pause_seconds: ClassVar[float] = 0  # before an error in a stream

    def steps(self, body: Json) -> Iterator[Step]:
        raise NotImplementedError

    def output_limit(self, body: Json) -> Any:
        raise NotImplementedError

    def pin(self, body: Json, text: str) -> None:
        """Adds to the end of the system prompt, so that whatever is cached stays a prefix."""
        raise NotImplementedError

    def tell(self, body: Json, note: str) -> None:
        """Adds to the end of the conversation, and changes nothing that the model said."""
        raise NotImplementedError

    def streams(self, body: Json, query: bytes) -> bool:
        return body.get("stream") is True

    def continues(self, body: Json) -> str | None:
        """The id under which the provider keeps the earlier part of the conversation."""
        return None

    def ask_for_usage(self, body: Json) -> bool:
        """Says whether it had to change the body."""
        return False

    def error(self, problem: Problem) -> Json:
        code = problem.reason or problem.type
        return {"error": {"message": problem.message, "type": problem.type, "param": None, "code": code}}

    def error_event(self, problem: Problem) -> bytes:
        error = self.error(problem)
        if not problem.is_upstreams_fault:
            error["error"]["type"] = "billing_error"
        return sse.event(error)


def digest(*parts: object) -> str:
    return blake2b("\n".join(map(str, parts)).encode(errors="replace"), digest_size=16).hexdigest()


def text_of(content: object) -> str:
    """Text, or a list of parts. One that is no text, such as an image, is there as its digest."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(map(_text_of_part, content))
    return "" if content is None else jsontext.dumps(content).decode()


def list_of(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError
    return value


def error_kind(body: bytes) -> str:
    with suppress(*SHAPE_ERRORS):
        return _kind_of(jsontext.loads(body[:65_536])["error"])
    return ""


def _kind_of(error: object) -> str:
    fields = error if isinstance(error, dict) else {}
    words = (fields.get(name) for name in ("type", "status", "code"))
    return " ".join(dict.fromkeys(word[:60] for word in words if isinstance(word, str) and word != "error"))


def _text_of_part(part: object) -> str:
    if not isinstance(part, dict):
        return text_of(part)
    if isinstance(text := part.get("text"), str):
        return text
    content = {name: value for name, value in part.items() if name != "cache_control"}
    # In decimal, since hexadecimal would be masked as an id and make all images look alike.
    return f"[{part.get('type', 'part')} {int(digest(jsontext.dumps(content))[:6], 16)}]"
