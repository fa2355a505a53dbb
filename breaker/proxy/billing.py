"""What a model call is charged: the provider's usage if it came, and else an estimate of what was sent."""

from contextlib import suppress
from typing import NamedTuple

from breaker.engine.commands import Figures, Report, Usage
from breaker.engine.errors import Invalid
from breaker.engine.pricing.usage import UNNAMED_MODEL, parse_usage
from breaker.engine.quantities import ZERO
from breaker.engine.state.actions import Outcome
from breaker.engine.state.content import Content
from breaker.proxy.formats import Answer
from breaker.proxy.prompt import CHARACTERS_PER_TOKEN


class Bill(NamedTuple):
    """Makes the report of one permit."""

    permit: str
    model: str | None
    input_tokens: int  # estimated

    def for_answer(self, answer: Answer, outcome: Outcome = "ok", error: str | None = None) -> Report:
        """For an answer that is whole, or as much of one as arrived."""
        if error := error or answer.error:
            outcome = "error"
        figures = Figures(usage=self._usage(answer))
        return Report(id=self.permit, figures=figures, outcome=outcome, error=_content(error))

    def for_nothing(self, error: str | None = None) -> Report:
        """For a call that the provider turned down or never got."""
        outcome: Outcome = "error" if error else "cancelled"
        return Report(
            id=self.permit, figures=Figures(cost=ZERO, tokens=0), outcome=outcome, error=_content(error)
        )

    def _usage(self, answer: Answer) -> Usage | None:
        arrived = -(-answer.characters // CHARACTERS_PER_TOKEN)
        if usage := answer.usage_so_far(arrived):
            with suppress(Invalid):
                return parse_usage({**usage, "model": answer.model or self.model or UNNAMED_MODEL})
        return estimate(self.model, self.input_tokens, arrived)


def estimate(model: str | None, input_tokens: int, output_tokens: int) -> Usage | None:
    counts = {"input": input_tokens, "output": output_tokens}
    return parse_usage({"model": model or UNNAMED_MODEL, **counts, "estimated": True})


def _content(error: str | None) -> Content | None:
    return Content.of(error) if error else None
