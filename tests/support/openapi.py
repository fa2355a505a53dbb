"""Holds real answers to the OpenAPI document."""

import re
from functools import cache

from jsonschema import Draft202012Validator

from breaker.api.schema.document import document


def operations():
    """Each as (METHOD, path, its description)."""
    return [
        (method.upper(), path, one)
        for path, item in document()["paths"].items()
        for method, one in item.items()
    ]


def check_answer(method, path, status, body):
    """The status must be documented, and the body must fit with no field to spare."""
    path = path.partition("?")[0].removesuffix("/")
    template = next(
        (one for one in document()["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", one), path)), None
    )
    if template is None or status == 405:
        assert status in (404, 405) and set(body) == {"code", "detail", "field"}
    elif body is not None:
        _validator(template, method.lower(), str(status)).validate(body)


@cache
def _validator(path, method, status):
    components = document()["components"]
    responses = document()["paths"][path][method]["responses"]
    assert status in responses, f"{method} {path} is not documented to answer {status}"
    response = responses[status]
    if "$ref" in response:
        response = components["responses"][response["$ref"].rpartition("/")[2]]
    schema = response["content"]["application/json"]["schema"]
    return Draft202012Validator(_closed({**schema, "components": {"schemas": components["schemas"]}}))


def _closed(schema):
    if not isinstance(schema, dict):
        return schema
    copy = {key: _closed(value) for key, value in schema.items()}
    return copy | {"additionalProperties": False} if "properties" in schema else copy


def surface():
    """A line for each thing that a caller can rely on: routes, parameters, statuses, fields and choices."""
    for method, path, operation in operations():
        route = f"{method} {path}"
        yield f"{route} is {operation['operationId']}"
        for parameter in operation.get("parameters", ()):
            yield from _named(f"{route} {parameter['in']} {parameter['name']}", parameter["schema"])
        for holder, message in {"body": operation.get("requestBody", {}), **operation["responses"]}.items():
            if schema := message.get("content", {}).get("application/json", {}).get("schema"):
                yield from _named(f"{route} {holder}", schema)
    for name, schema in document()["components"]["schemas"].items():
        for field, inner in schema["properties"].items():
            yield from _named(f"{name}.{field}", inner)


def _named(name, schema):
    """One line for each form that it may take, so that adding a form removes no line."""
    if "$ref" in schema:
        yield f"{name}: {schema['$ref'].rpartition('/')[2]}"
    elif options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for option in options:
            yield from _named(name, option)
    elif "items" in schema:
        yield from _named(f"{name}[]", schema["items"])
    elif "properties" in schema:
        for field, inner in schema["properties"].items():
            yield from _named(f"{name}.{field}", inner)
    else:
        kinds = schema.get("enum") or schema.get("type", "any")
        yield from (f"{name}: {kind}" for kind in (kinds if isinstance(kinds, list) else [kinds]))
