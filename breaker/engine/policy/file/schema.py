"""A JSON Schema for editors. It offers the usual spellings; the parser takes a few more."""

import re
from typing import Any

from breaker.engine.policy.file.fields import RULE_FIELDS, Field
from breaker.engine.policy.file.filters import CONDITIONS, GRADES
from breaker.engine.policy.file.parser import MAX_RULES

Schema = dict[str, Any]

_SCALAR = {"type": ["string", "number"]}
_PATTERNS = {"type": ["string", "number", "array"], "items": _SCALAR}
_CONDITIONS = {"$ref": "#/definitions/conditions"}


def json_schema() -> Schema:
    required = [key for key, field in RULE_FIELDS.items() if field.is_required]
    rule = _mapping({key: _described(field) for key, field in RULE_FIELDS.items()}) | {"required": required}
    rules = {"type": "array", "items": rule, "maxItems": MAX_RULES}
    return _mapping({**_settings(), "rules": rules}) | {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Breaker policy",
        "required": ["rules"],
        "definitions": {"conditions": _conditions()},
    }


def _settings() -> dict[str, Schema]:
    price = _mapping(dict.fromkeys(("input", "cached", "output"), _SCALAR))
    return {
        "mode": {"description": "With observe, every rule only warns.", "enum": ["enforce", "observe"]},
        "timezone": {"description": "An IANA name, for days, months and hours.", "type": "string"},
        "default_cost": {"description": "USD charged for a model call that gives no figures.", **_SCALAR},
        "prices": {"description": "USD per million tokens, by model.", "additionalProperties": price},
        "grades": {"description": "The actions of each grade.", **_mapping(dict.fromkeys(GRADES, _PATTERNS))},
        "tools": {"description": "What each tool's arguments mean, by action.", "type": "object"},
        "tell_model": {"description": "The proxy tells the model when a limit is near.", "type": "boolean"},
        "pinned": {"description": "Text that the proxy keeps in every system prompt.", "type": "array"},
    }


def _conditions() -> Schema:
    described = {key: {"description": f"Such as {hint}.", **_PATTERNS} for key, hint in CONDITIONS.items()}
    label = described.pop("labels.KEY")
    conditions = _mapping(described | {"labels": {"type": "object", "additionalProperties": label}})
    return conditions | {"patternProperties": {r"^labels\.": label}, "minProperties": 1}


def _described(field: Field) -> Schema:
    only = f" Only for {', '.join(field.signals)}." if field.signals else ""
    return {"description": field.meaning + only, **_shape(field)}


def _shape(field: Field) -> Schema:
    match field.shape:
        case "choice":
            return _one_of(field)
        case "choices":
            return {"anyOf": [_one_of(field), {"type": "array", "items": _one_of(field)}]}
        case "conditions":
            return {"allOf": [_CONDITIONS]}
        case "boolean":
            return {"type": "boolean"}
    return _SCALAR


def _one_of(field: Field) -> Schema:
    families = [choice.partition(".")[0] for choice in field.choices if "." in choice]
    named = [{"type": "string", "pattern": rf"^{re.escape(family)}\..+"} for family in families]
    return {"anyOf": [{"enum": [choice for choice in field.choices if "." not in choice]}, *named]}


def _mapping(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}
