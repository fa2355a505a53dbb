"""Limits, lengths of time, hours and days, as people write them."""

import re
from decimal import Decimal

from breaker.engine import clock
from breaker.engine.errors import Invalid
from breaker.engine.quantities import Unit
from breaker.engine.values import parse_quantity, read_numeral
from breaker.engine.wording import quoted

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MINUTES_A_DAY = 24 * 60

_SECONDS = {
    word: size // clock.SECOND
    for size, words in {
        clock.SECOND: "s sec secs second seconds",
        clock.MINUTE: "m min mins minute minutes",
        clock.HOUR: "h hr hrs hour hours",
        clock.DAY: "d day days",
        7 * clock.DAY: "w week weeks",
    }.items()
    for word in words.split()
}
_LENGTH_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+) ?([a-z]+),? ?(?:and )?", re.ASCII)
_LONGEST = 100  # characters in any of these values

# A small "m" is left out: `limit: 5m` is more likely a window in the wrong place than five million.
_MULTIPLE = re.compile(r"(.*\d) ?(k|K|M|(?i:million))")
_MARKS = {
    Unit.MONEY: re.compile(r"^(?:usd|us\$|\$) ?| ?(?:usd|dollars?|\$)$", re.IGNORECASE),
    Unit.AMOUNT: re.compile(r"^[$€£¥] ?| ?[$€£¥]$"),
    Unit.SHARE: re.compile(r" ?(?:%|percent)$", re.IGNORECASE),
    Unit.TIMES: re.compile(r" ?(?:x|\xd7|times)$", re.IGNORECASE),
}
_EXAMPLES = {
    Unit.COUNT: "a whole number, such as 20 or 1,000",
    Unit.MONEY: "a sum in USD, such as 5 or $0.25",
    Unit.AMOUNT: "a number, such as 500 or 2.5",
    Unit.SHARE: "a share, such as 50% or 0.5",
    Unit.SECONDS: "a length of time, such as 90s or 2h",
    Unit.TIMES: "a multiple, such as 3x",
}

_RANGE = re.compile(r" ?[-\u2013\u2014] ?| to ")
_TIME_OF_DAY = re.compile(r"(\d\d?)(?:[:.]([0-5]\d))? ?(am|pm)?", re.ASCII)
_DAY_GROUPS = {"weekday": "mon-fri", "weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun"}


def read_measure(text: str, key: str, unit: Unit) -> Decimal:
    """A quantity in a signal's unit: a share is 0 to 1, and a length of time is seconds."""
    plain = _tidy(text)
    digits = _MARKS[unit].sub("", plain, count=1) if unit in _MARKS else plain
    number = _number(digits, unit)
    if number is None and unit is Unit.SECONDS:
        number = read_seconds(plain)
    if number is None:
        raise Invalid(f"{key} must be {_EXAMPLES[unit]}, not {quoted(text)}.")
    value = parse_quantity(number, key)
    if unit is Unit.COUNT and (value % 1 or digits.endswith(".000")):  # a thousand, in much of the world
        raise Invalid(f"{key} must be {_EXAMPLES[unit]}, not {quoted(text)}.")
    if unit is Unit.SHARE:
        return _share(value, text, key, percent=digits != plain)
    return value


def is_percentage(text: str) -> bool:
    return _MARKS[Unit.SHARE].search(_tidy(text)) is not None


def read_seconds(text: str) -> Decimal | None:
    """The length of "90s", "1 hour" or "1h30m"."""
    text = _tidy(text).lower()
    parts = _LENGTH_PART.findall(text)
    if not parts or _LENGTH_PART.sub("", text) or any(word not in _SECONDS for _, word in parts):
        return None
    return sum((Decimal(number) * _SECONDS[word] for number, word in parts), Decimal(0))


def read_hours(text: str, key: str) -> tuple[int, int]:
    """The start and end of "22:00-06:00" or "9am-5pm", in minutes after midnight."""
    parts = _RANGE.split(_tidy(text).lower())
    match [_minute(part) for part in parts]:
        case [int(), int()] if parts[0].endswith("m") != parts[1].endswith("m"):
            raise Invalid(f"{key} {quoted(text)} needs am or pm on both ends, or on neither.")
        case [int(start), int(end)] if start % MINUTES_A_DAY != end and start != end:
            return start % MINUTES_A_DAY, end or MINUTES_A_DAY
        case [int(), int()]:
            raise Invalid(f"{key} {quoted(text)} ends when it starts. For the whole day, leave {key} out.")
    raise Invalid(f'{key} must be a range such as "22:00-06:00", not {quoted(text)}.')


def read_days(text: str, key: str) -> set[int]:
    """The days of "sat", "mon-fri" or "weekend". Monday is 0, and a range may wrap."""
    plain = _tidy(text).lower()
    match [_day(part) for part in _RANGE.split(_DAY_GROUPS.get(plain, plain))]:
        case [int(day)]:
            return {day}
        case [int(first), int(last)]:
            return {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    raise Invalid(f'{key} must be like "sat", "mon-fri" or "weekend", not {quoted(text)}.')


def _tidy(text: str) -> str:
    """With single spaces. A text too long to be a value becomes one that nothing reads."""
    return " ".join(text.split()) if len(text) <= _LONGEST else ""


def _number(text: str, unit: Unit) -> Decimal | None:
    if "$" in text:
        return None
    multiple = _MULTIPLE.fullmatch(text) if unit in (Unit.COUNT, Unit.MONEY, Unit.AMOUNT) else None
    if multiple:
        return read_numeral(f"{multiple[1]}e{3 if multiple[2] in 'kK' else 6}")
    return read_numeral(text)


def _share(value: Decimal, text: str, key: str, *, percent: bool) -> Decimal:
    if value > 100:
        raise Invalid(f"{key} must be a share from 0% to 100%, not {quoted(text)}.")
    if percent:
        return parse_quantity(value / 100, key)
    if value >= 1:
        raise Invalid(
            f'{key} is a share, so {quoted(text)} is unclear. Write "{_tidy(text)}%", or a fraction below 1.'
        )
    return value


def _minute(text: str) -> int | None:
    found = _TIME_OF_DAY.fullmatch(text)
    if not found:
        return None
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if half:
        return (hour % 12 + 12 * (half == "pm")) * 60 + minute if 1 <= hour <= 12 else None
    return hour * 60 + minute if hour * 60 + minute <= MINUTES_A_DAY else None


def _day(text: str) -> int | None:
    days = [number for number, name in enumerate(DAYS) if f"{name}s".startswith(text)]
    return days[0] if len(days) == 1 else None
