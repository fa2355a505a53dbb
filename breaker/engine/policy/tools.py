"""A policy's `tools`: what the arguments of an action mean."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

from msgspec import Struct

from breaker.engine.rules.filters import compile_globs

Path: TypeAlias = tuple[str, ...]  # keys, or positions in lists


class Tool(Struct, frozen=True, kw_only=True):
    amounts: dict[str, Path] = {}
    labels: dict[str, Path] = {}
    target: Path | None = None
    ignore: tuple[Path, ...] = ()


class ToolIndex:
    """Finds the entries for an action's name."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._patterns = [(compile_globs([glob]), tool) for glob, tool in tools.items()]
        self.find = lru_cache(maxsize=512)(self._merge)

    def _merge(self, action: str) -> Tool | None:
        """Every entry that matches applies. Where two give the same fact, the earlier one wins."""
        found = [tool for pattern, tool in self._patterns if pattern.match(action)]
        if not found:
            return None
        return Tool(
            amounts={name: path for tool in reversed(found) for name, path in tool.amounts.items()},
            labels={key: path for tool in reversed(found) for key, path in tool.labels.items()},
            target=next((tool.target for tool in found if tool.target), None),
            ignore=tuple(path for tool in found for path in tool.ignore),
        )
