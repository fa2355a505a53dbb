"""Serializers and fields that read input as the agent API does, and write times and exact numbers."""

import json
import re
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from breaker.engine import clock, quantities
from breaker.engine.errors import Invalid
from breaker.engine.names import LONGEST_NAME, clean_subject
from breaker.engine.parsing import parse_quantity, parse_time
from breaker.engine.parsing.requests import parse_labels
from breaker.engine.values import BOOLEANS, EARLIEST, is_absent, parse_choice, parse_count, parse_name
from breaker.engine.wording import echo, guess, quoted
from breaker.store.accounts.access import Access
from breaker.store.free_text import LONGEST_REASON, clean_reason, storable
from breaker.store.models import Fleet

QUANTITY = {"type": ["number", "string"], "minimum": 0, "maximum": int(quantities.LARGEST)}

_UNESCAPED_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$")  # a query string reads "+" as a space
_LONG_AGO = re.compile(r"0|[01]\d{3}-\d\d-\d\d.*")


class Input(serializers.Serializer[Any]):
    """A body or a query. An unknown name is an error; null and blank text mean absent."""

    noun = "field"
    keep_blank: Collection[str] = ()

    def to_internal_value(self, data: dict[str, Any]) -> Any:
        for name in data:
            if name not in self.fields:
                hint = guess(name, self.fields)
                raise Invalid(f"There is no {self.noun} {quoted(name)}.{hint}", field=echo(name))
        given = {
            name: value
            for name, value in data.items()
            if not is_absent(value) or (value is not None and name in self.keep_blank)
        }
        return super().to_internal_value(given)


class Query(Input):
    noun = "parameter"


class Output(serializers.Serializer[Any]):
    """An answer. Every field is always there; one that may be null says so with `allow_null`."""


class Value(serializers.Field[Any, Any, Any, Any]):
    """The base of our own fields. Each puts its `name` in its errors."""

    @property
    def name(self) -> str:
        return str(self.field_name)

    def to_representation(self, value: Any) -> Any:
        return value


@extend_schema_field({"type": "string", "maxLength": LONGEST_NAME})
class Name(Value):
    def to_internal_value(self, data: object) -> str:
        return parse_name(data, self.name) or ""


@extend_schema_field({"type": "object", "additionalProperties": {"type": "string"}})
class Labels(Value):
    def to_internal_value(self, data: object) -> dict[str, str]:
        return parse_labels(data)


@extend_schema_field({"type": "string", "examples": ["default"]})
class FleetName(Value):
    """Gives the fleet, if the caller has the route's scope in it.

    A mistyped name is a 404, so that it never looks like a fleet with nothing wrong.
    """

    def to_internal_value(self, data: object) -> Fleet:
        caller: Access = self.context["caller"]
        return caller.fleet(parse_name(data, self.name) or "", self.context["scope"])


@extend_schema_field({"type": "string", "examples": ["agent:billing"]})
class Subject(Value):
    def to_internal_value(self, data: object) -> str:
        return clean_subject(data if isinstance(data, str) else "", self.name)


@extend_schema_field({"type": "string", "maxLength": LONGEST_REASON, "examples": ["The cause is fixed."]})
class Reason(Value):
    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str):
            return parse_name(data, self.name) or ""
        if len(data.strip()) > LONGEST_REASON:
            raise Invalid(f"{self.name} is longer than {LONGEST_REASON:,} characters.", field=self.name)
        return storable(data)


@extend_schema_field({"type": "string"})
class StopReason(Value):
    """Never refused: whatever a monitor puts here becomes text, and is cut to size."""

    def __init__(self) -> None:
        super().__init__(default="", help_text=f"Goes on the record, cut to {LONGEST_REASON:,} characters.")

    def to_internal_value(self, data: object) -> str:
        return clean_reason(data if isinstance(data, str) else json.dumps(data, default=str))


class Count(serializers.IntegerField):
    def to_internal_value(self, data: object) -> int:
        name = str(self.field_name)
        count = parse_count(data, name)
        least, most = self.min_value or 0, self.max_value
        if most is not None and not least <= count <= most:
            raise Invalid(f"{name} must be from {least:,} to {most:,}.", field=name)
        return count


@extend_schema_field({"type": "boolean"})
class Flag(Value):
    def to_internal_value(self, data: object) -> bool:
        flag = BOOLEANS.get(str(data).strip().lower())
        if flag is None:
            raise Invalid(f"{self.name} must be true or false.", field=self.name)
        return flag


class Choices(serializers.MultipleChoiceField):
    """One or more, as a list or with commas between them."""

    repeatable = True  # in a query

    def to_internal_value(self, data: object) -> Any:
        items = data if isinstance(data, list) else [data]
        words = [word for item in items for word in str(item).replace("-", "_").split(",")]
        chosen = {parse_choice(word, str(self.field_name), self.choices) for word in words}
        return sorted(filter(None, chosen))


@extend_schema_field({"type": "string", "format": "date-time"})
class Time(Value):
    """Gives an instant. Shows an instant or a datetime."""

    def to_internal_value(self, data: object) -> clock.Instant:
        if isinstance(data, str):
            data = _UNESCAPED_PLUS.sub(r"\1+\2", data.strip())
            if _LONG_AGO.fullmatch(data):  # how people say "from the start"
                return EARLIEST
        return parse_time(data, self.name)

    def to_representation(self, value: clock.Instant | datetime) -> str:
        return clock.rfc3339(clock.from_datetime(value) if isinstance(value, datetime) else value)


@extend_schema_field({"type": "string", "format": "decimal"})
class Quantity(Value):
    def to_internal_value(self, data: object) -> Decimal:
        return parse_quantity(data, self.name)

    def to_representation(self, value: quantities.Quantity) -> str:
        return quantities.text(value)


class TextOrNull(serializers.CharField):
    """Shows null where the database keeps empty text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def get_attribute(self, instance: Any) -> Any:
        return super().get_attribute(instance) or None


class Warnings(serializers.ListField):
    """Sentences that only the answer to a change has."""

    def __init__(self, help_text: str) -> None:
        super().__init__(child=serializers.CharField(), required=False, help_text=help_text)
