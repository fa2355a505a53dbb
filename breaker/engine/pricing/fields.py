"""Reads single values from a usage object."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any, TypeAlias

from breaker.engine.errors import Invalid
from breaker.engine.values import is_absent, parse_count, parse_quantity
from breaker.engine.wording import echo, guess, quoted

Fields: TypeAlias = dict[str, Any]


def count(usage: Fields, name: str, within: str = "") -> int:
    """A count that the price depends on: 0 if it is absent, and refused if it is malformed."""
    holder = usage.get(within) if within else usage
    if holder is None:
        return 0
    if not isinstance(holder, dict):
        raise Invalid(f"usage.{within} must be a JSON object.", field=f"usage.{within}")
    value = holder.get(name)
    if is_absent(value):
        return 0
    return parse_count(value, f"usage.{within}.{name}" if within else f"usage.{name}")


def detail(usage: Fields, *path: str) -> int:
    """A count that refines the price. A malformed one is 0, so that the call's tokens are still booked."""
    return int(number(usage, *path) or 0)


def number(usage: Fields, *path: str) -> Decimal | None:
    """The quantity at the end of a path, if there is one."""
    value: object = usage
    for name in path:
        if not isinstance(value, dict) or (value := value.get(name)) is None:
            return None
    try:
        return parse_quantity(value, "usage") if value != 0 else Decimal(0)
    except Invalid:
        return None


def objects(usage: Fields, name: str) -> list[Fields]:
    """The JSON objects in a list, if there is one."""
    items = usage.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def refuse_unknown(usage: Fields, known: Collection[str]) -> None:
    for name in usage:
        if name not in known:
            raise Invalid(
                f"usage has no field {quoted(name)}.{guess(name, known)}", field=f"usage.{echo(name)}"
            )
