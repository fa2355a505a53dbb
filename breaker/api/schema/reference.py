"""The OpenAPI document, arranged for the page that shows it."""

import json
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

Json: TypeAlias = dict[str, Any]

_BOUNDS = {
    "minimum": "from {:,}",
    "exclusiveMinimum": "above {:,}",
    "maximum": "up to {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} items",
    "maxProperties": "up to {:,} entries",
}


@dataclass(frozen=True)
class Row:
    """A field, a parameter or an answer."""

    name: str
    type: SafeString
    text: SafeString
    required: bool = False


@dataclass(frozen=True)
class Route:
    id: str
    method: str
    path: str
    summary: str
    text: list[SafeString]
    access: str
    parameters: list[Row]
    body: list[Row]
    answers: list[Row]
    errors: list[str]
    command: str


class Reference:
    def __init__(self, document: Json, base_url: str) -> None:
        self._document, self._base_url = document, base_url
        self._schemas: Json = document["components"]["schemas"]
        self.version = document["info"]["version"]
        self.introduction = _paragraphs(document["info"]["description"])

    def sections(self) -> list[Json]:
        sections = {tag["name"]: {**tag, "routes": []} for tag in self._document["tags"]}
        for path, methods in self._document["paths"].items():
            for method, operation in methods.items():
                sections[operation["tags"][0]]["routes"].append(self._route(method.upper(), path, operation))
        return list(sections.values())

    def errors(self) -> list[Row]:
        shared = self._document["components"]["responses"]
        return [_answer(name.removeprefix("Error"), response) for name, response in shared.items()]

    def objects(self) -> list[Json]:
        """Those that routes link to. An operator's request is shown at its route."""
        return [
            {"name": name, "text": _paragraphs(schema.get("description", "")), "fields": _fields(schema)}
            for name, schema in sorted(self._schemas.items())
            if not name.endswith(("Request", "Page"))
        ]

    def _route(self, method: str, path: str, operation: Json) -> Route:
        content = _json_content(operation.get("requestBody", {}))
        body = self._resolved(content.get("schema", {}))
        responses = sorted(operation["responses"].items())
        return Route(
            id=operation["operationId"],
            method=method,
            path=path,
            summary=operation["summary"],
            text=_paragraphs(operation.get("description", "")),
            access=_access(operation["security"]),
            parameters=[_parameter(one) for one in operation.get("parameters", []) if one["in"] != "path"],
            body=_fields(body),
            answers=[_answer(status, one) for status, one in responses if "$ref" not in one],
            errors=[status for status, one in responses if "$ref" in one],
            command=self._command(method, path, operation, content.get("example") or _example(body)),
        )

    def _resolved(self, schema: Json) -> Json:
        schema = schema.get("anyOf", [schema])[0]
        return self._schemas[_name(schema)] if "$ref" in schema else schema  # type: ignore[no-any-return]

    def _command(self, method: str, path: str, operation: Json, body: Json) -> str:
        url = self._base_url + re.sub(r"\{(\w+)\}", lambda found: found[1].upper(), path)
        lines = [f"curl {url}" if method == "GET" else f"curl -X {method} {url}"]
        if operation["security"]:
            lines.append('-H "Authorization: Bearer $TOKEN"')
        if body:
            lines += ["-H 'Content-Type: application/json'", f"-d '{json.dumps(body)}'"]
        return " \\\n  ".join(lines)


def _access(security: list[Json]) -> str:
    if not security:
        return "no token"
    [(scheme, scopes)] = security[0].items()
    if scheme == "agentToken":
        return "agent token"
    return f"scope {scopes[0]}" if scopes else "any scope"


def _example(schema: Json) -> Json:
    fields = schema.get("properties", {})
    return {name: field["examples"][0] for name, field in fields.items() if "examples" in field}


def _json_content(holder: Json) -> Json:
    return dict(holder.get("content", {}).get("application/json", {}))


def _fields(schema: Json) -> list[Row]:
    required = schema.get("required", ())
    return [_row(name, field, name in required) for name, field in schema.get("properties", {}).items()]


def _parameter(parameter: Json) -> Row:
    name = parameter["name"] + (" (header)" if parameter["in"] == "header" else "")
    schema = {**parameter["schema"], "description": parameter.get("description", "")}
    return _row(name, schema, parameter.get("required", False))


def _answer(status: str, response: Json) -> Row:
    schema = _json_content(response).get("schema")
    return Row(status, _type(schema) if schema else SafeString(""), _inline(response["description"]))


def _row(name: str, schema: Json, required: bool) -> Row:
    notes = [schema.get("description", "")]
    if choices := schema.get("items", schema).get("enum"):
        notes.append(f"Out of {', '.join(f'`{choice}`' for choice in choices)}.")
    if bounds := " ".join(words.format(schema[key]) for key, words in _BOUNDS.items() if key in schema):
        notes.append(f"{bounds.capitalize().replace(' up to', ' to')}.")
    if schema.get("default") not in (None, ""):
        notes.append(f"By default `{json.dumps(schema['default']).strip(chr(34))}`.")
    return Row(name, _type(schema), _inline(" ".join(notes)), required)


def _type(schema: Json) -> SafeString:
    if "$ref" in schema:
        name = _name(schema).removesuffix("Page")
        link = format_html('<a href="#object-{0}">{0}</a>', name)
        return format_html('<a href="#lists">page</a> of {}', link) if name != _name(schema) else link
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return format_html_join(" or ", "{}", ((_type(option),) for option in options))
    if "items" in schema:
        return format_html("list of {}", _type(schema["items"]))
    if isinstance(schema.get("additionalProperties"), dict):
        return format_html("map of {}", _type(schema["additionalProperties"]))
    if "properties" in schema:
        return format_html("{{{}}}", ", ".join(schema["properties"]))
    kinds = schema.get("type", "any")
    words = " or ".join(kinds) if isinstance(kinds, list) else kinds
    return escape(words.replace("string", schema.get("format", "string")))


def _name(schema: Json) -> str:
    return str(schema["$ref"]).rpartition("/")[2]


def _paragraphs(text: str) -> list[SafeString]:
    return [_inline(paragraph) for paragraph in text.split("\n\n") if paragraph]


def _inline(text: str) -> SafeString:
    """The little Markdown that the document uses: code and bold."""
    html = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
    return mark_safe(re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", html))  # noqa: S308 - escaped above
