"""Money as whole nanodollars, which SQL can add exactly."""

from decimal import Decimal

NANODOLLARS = 10**9  # in a dollar


def to_nanodollars(cost: Decimal) -> int:
    return int(cost * NANODOLLARS)


def to_dollars(nanodollars: int) -> Decimal:
    return Decimal(nanodollars).scaleb(-9)
