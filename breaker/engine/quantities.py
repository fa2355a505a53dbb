"""Exact numbers: counts are integers, everything else a decimal with nine places."""

from decimal import ROUND_CEILING, Decimal
from enum import StrEnum
from typing import TypeAlias

from breaker.engine import clock

Quantity: TypeAlias = int | Decimal

ZERO = Decimal(0)
LARGEST = Decimal(10**12)
SMALLEST = Decimal("1e-9")
_LONGEST_INTEGER = 100  # digits; reading one takes quadratic time, and reading a decimal does not


def read_integer(digits: str) -> Quantity:
    """For a JSON decoder's `parse_int`."""
    return int(digits) if len(digits) <= _LONGEST_INTEGER else Decimal(digits)


def exact(value: Decimal) -> Decimal:
    """Round to nine places, and no higher than the largest quantity that is accepted."""
    return min(value, LARGEST).quantize(SMALLEST)


def rounded_up(value: Quantity) -> Quantity:
    """To cents, or two significant digits below ten cents. Upwards, so that a limit passed looks passed."""
    if isinstance(value, int) or not value:
        return value
    return value.quantize(Decimal(1).scaleb(-min(9, max(2, 1 - value.adjusted()))), ROUND_CEILING)


def text(value: Quantity) -> str:
    """The form that the APIs use: no exponent and no trailing zeros."""
    if isinstance(value, int):
        return str(value)
    return f"{value:.9f}".rstrip("0").rstrip(".")


class Unit(StrEnum):
    """What a signal measures in, which decides how its limit is read and shown."""

    COUNT = "count"
    MONEY = "money"
    AMOUNT = "amount"
    SHARE = "share"
    SECONDS = "seconds"
    TIMES = "times"

    def show(self, value: Quantity) -> str:
        """The value for people to read."""
        if self is Unit.SECONDS:
            return clock.describe(int(value * clock.SECOND))
        if self is Unit.SHARE:
            return f"{text(round(Decimal(value) * 100, 1))}%"
        if self is Unit.TIMES:
            return f"{text(round(Decimal(value), 2))} times"
        whole, _, places = text(value).partition(".")
        if self is Unit.MONEY:
            return f"${int(whole):,}.{places:0<2}"
        return f"{int(whole):,}.{places}".rstrip(".")
