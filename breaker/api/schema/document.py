"""Assembles the document."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from drf_spectacular.generators import SchemaGenerator


@cache
def document() -> dict[str, Any]:
    whole: dict[str, Any] = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return whole


def without_trailing_slashes(endpoints: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """A preprocessing hook: each route also answers with a trailing slash, but is listed once."""
    return [endpoint for endpoint in endpoints if not endpoint[0].endswith("/")]


def with_written_parts(result: dict[str, Any], **_: object) -> dict[str, Any]:
    """A postprocessing hook: adds what no Django view describes."""
    for name in ("shared.yaml", "agent_api.yaml"):
        _merge(result, yaml.safe_load(files("breaker.api.schema").joinpath(name).read_bytes()))
    return result


def _merge(whole: dict[str, Any], part: dict[str, Any]) -> None:
    for key, value in part.items():
        if isinstance(whole.get(key), dict):
            _merge(whole[key], value)
        else:
            whole[key] = value
