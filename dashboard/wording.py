"""Subjects in words."""

from breaker.engine.names import FLEET


def kind(subject: str) -> str:
    """Gives "agent" for "agent:billing", and "customer" for "labels.customer:acme"."""
    return subject.partition(":")[0].removeprefix("labels.")


def name(subject: str) -> str:
    return "the whole fleet" if subject == FLEET else subject.partition(":")[2]


def phrase(subject: str) -> str:
    return name(subject) if subject == FLEET else f"{kind(subject)} {name(subject)}"
