"""Single JSON values: quantities, names, choices and times."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from decimal import Decimal
from typing import TypeVar

from breaker.engine import clock
from breaker.engine.clock import Instant
from breaker.engine.errors import Invalid
from breaker.engine.names import clean_name
from breaker.engine.quantities import LARGEST, ZERO, exact
from breaker.engine.wording import advice, quoted

Word = TypeVar("Word", bound=str)

EARLIEST: Instant = clock.from_datetime(datetime(2000, 1, 1, tzinfo=UTC))
BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}

_LARGEST_COUNT = int(LARGEST)
_LONGEST_NUMERAL = 100
_NUMERAL = re.compile(
    r"[-+]?\$?(?:(?:[1-9]\d{0,2}(?:[,_]\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,9})?", re.ASCII
)
_DECORATION = str.maketrans("", "", "$,_")
_UNIX_TIME = re.compile(r"\d{9,}(?:\.\d*)?", re.ASCII)


def is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def read_numeral(text: str) -> Decimal | None:
    """A number as people write it, such as "0.30", "$5" or "1,000". "1,5" is none: it has two readings."""
    text = text.strip()
    if len(text) > _LONGEST_NUMERAL or not _NUMERAL.fullmatch(text):
        return None
    try:
        return Decimal(text)
    except ArithmeticError:
        return Decimal(text.translate(_DECORATION))


def parse_quantity(value: object, field: str) -> Decimal:
    """From 0 to 10^12, rounded to nine places."""
    number = _number(value)
    if number is None or not number.is_finite():
        said = f", not {quoted(value)}" if isinstance(value, str | float) else ""
        raise Invalid(f"{field} must be a number{said}.", field=field)
    if number < ZERO:
        raise Invalid(f"{field} must not be negative.", field=field)
    if number > LARGEST:
        raise Invalid(f"{field} must be at most {LARGEST:,}.", field=field)
    return exact(number) if number else ZERO


def parse_count(value: object, field: str) -> int:
    if type(value) is int and 0 <= value <= _LARGEST_COUNT:
        return value
    number = parse_quantity(value, field)
    if number % 1:
        raise Invalid(f"{field} must be a whole number.", field=field)
    return int(number)


def parse_share(value: object, field: str) -> Decimal:
    if isinstance(value, str) and value.rstrip().endswith("%"):
        share = exact(parse_quantity(value.rstrip()[:-1], field) / 100)
    else:
        share = parse_quantity(value, field)
    if share > 1:
        raise Invalid(f'{field} must be a share from 0 to 1, such as 0.4 or "40%".', field=field)
    return share


def parse_name(value: object, field: str) -> str | None:
    """Trimmed, or None if absent. Ids often are numbers, so a number is taken for its digits."""
    if isinstance(value, str):
        return clean_name(value, field) if value and not value.isspace() else None
    if value is None:
        return None
    number = _number(value)
    if number is None or not number.is_finite():
        raise Invalid(f"{field} must be text.", field=field)
    return clean_name(str(number), field)


def parse_choice(value: object, field: str, choices: Collection[Word]) -> Word | None:
    if is_absent(value):
        return None
    word = value.strip().lower().replace("-", "") if isinstance(value, str) else ""
    for choice in choices:
        if choice == word:
            return choice
    said = quoted(value) if isinstance(value, str) else "anything but text"
    raise Invalid(f"{field} cannot be {said}.{advice(word, choices)}", field=field)


def parse_time(value: object, field: str) -> Instant:
    """RFC 3339, read as UTC if it names no offset; or Unix time, in seconds down to nanoseconds."""
    if isinstance(value, str) and not _UNIX_TIME.fullmatch(value.strip()):
        instant = _written_time(value)
    else:
        instant = _unix_time(_number(value))
    if instant is None:
        raise Invalid(f'{field} must be a time such as "2026-03-01T09:30:00Z".', field=field)
    if instant < EARLIEST:
        raise Invalid(f"{field} must not be before the year 2000.", field=field)
    return instant


def _number(value: object) -> Decimal | None:
    if isinstance(value, str):
        return read_numeral(value)
    if isinstance(value, Decimal):
        return value
    if isinstance(value, float):
        return Decimal(repr(value))
    return Decimal(value) if type(value) is int else None


def _written_time(text: str) -> Instant | None:
    try:
        moment = datetime.fromisoformat(text.strip().upper().removesuffix(" UTC"))
    except ValueError:
        return None
    if moment.year == datetime.max.year:  # noqa: DTZ901  # with an offset it may lie beyond the calendar
        return None
    return clock.from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _unix_time(number: Decimal | None) -> Instant | None:
    if number is None or not number.is_finite() or number < 0:
        return None
    for ticks_a_second in (1, 10**3, 10**6, 10**9):
        if number < 10**11 * ticks_a_second:  # in a finer unit, anything smaller is before 1974
            return int(number * clock.SECOND / ticks_a_second)
    return None
