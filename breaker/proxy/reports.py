"""The reports that settle a tool call's permit, one for each way in which it can end."""

from breaker.engine.commands import Figures, Report
from breaker.engine.state.content import Content


def succeeded(permit: str, result: str | None = None) -> Report:
    return Report(id=permit, figures=Figures(), result=None if result is None else Content.of(result))


def failed(permit: str, error: object) -> Report:
    return Report(id=permit, figures=Figures(), outcome="error", error=Content.of(error))


def never_ran(permit: str) -> Report:
    return Report(id=permit, figures=Figures(), outcome="cancelled")


def interrupted(permit: str) -> Report:
    """It may have done its work. With no figure at all, its amounts would not stay counted."""
    return Report(id=permit, figures=Figures(tokens=0), outcome="cancelled")
