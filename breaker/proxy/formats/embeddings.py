"""Embeddings, which have input and usage, but no conversation, output or tools."""

from collections.abc import Iterator
from typing import Any

import msgspec

from breaker.proxy.formats.base import Answer, Format, Json, Step
from breaker.proxy.formats.gemini import Gemini
from breaker.proxy.problems import Problem


class _Envelope(msgspec.Struct, rename="camel"):
    """Decoding into this skips the vectors, which are nearly all of the answer."""

    model: Any = None
    usage: Any = None
    usage_metadata: Any = None


class EmbeddingsAnswer(Answer):
    def read_body(self, raw: bytes) -> None:
        envelope = msgspec.json.decode(raw, type=_Envelope)
        self._note(envelope.model, envelope.usage or envelope.usage_metadata)
        self.finished = True


class Embeddings(Format):
    action = "embeddings"
    answer = EmbeddingsAnswer

    def steps(self, body: Json) -> Iterator[Step]:
        return iter(())

    def streams(self, body: Json, query: bytes) -> bool:
        return False

    def output_limit(self, body: Json) -> int:
        return 0

    def pin(self, body: Json, text: str) -> None:
        """There is no system prompt."""

    def tell(self, body: Json, note: str) -> None:
        """There is nobody to tell."""


class GeminiEmbeddings(Embeddings):
    def error(self, problem: Problem) -> Json:
        return Gemini().error(problem)
