"""Finds a model in the table that genai-prices ships. Nothing here uses the network.

The library's own look-ups remember every name that they are given and try each model in turn, so an agent
that made up names could fill the memory. This indexes the table once and remembers a bounded number.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from genai_prices.data import providers
from genai_prices.data_snapshot import find_provider_by_id
from genai_prices.types import ClauseEquals, ClauseOr, MatchLogic, ModelInfo, Provider

REMEMBERED_NAMES = 2048
MAX_PREFIXES = 2  # as in "openrouter/openai/gpt-4o"

_PREFIXED = re.compile(r"([\w.-]+)[/:](.+)")
_BEDROCK_ID = re.compile(r"[a-z-]+\.[a-z]")  # "us.anthropic.claude-…"
_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)(?=[-:]|$)")


class _ModelIndex:
    """One provider's models. The first that matches wins, as in the library."""

    def __init__(self, provider: Provider) -> None:
        self.models = provider.models
        self.exact: dict[str, int] = {}
        self.loose: list[tuple[int, MatchLogic]] = []
        for position, model in enumerate(provider.models):
            for clause in _alternatives(model.match):
                if isinstance(clause, ClauseEquals):
                    self.exact.setdefault(clause.equals.lower(), position)
                else:
                    self.loose.append((position, clause))

    def find(self, name: str) -> ModelInfo | None:
        exact = self.exact.get(name)
        for position, clause in self.loose:
            if exact is not None and position >= exact:
                break
            if clause.is_match(name):
                return self.models[position]
        return None if exact is None else self.models[exact]


@lru_cache(REMEMBERED_NAMES)
def find_model(name: str) -> ModelInfo | None:
    """A prefix says who serves the model. Without one, it costs what its maker asks."""
    name = name.lower()
    for _ in range(MAX_PREFIXES + 1):
        prefixed = _PREFIXED.fullmatch(name)
        seller = prefixed and find_provider_by_id(providers, prefixed[1])
        if prefixed and seller and (model := _sold_by(seller, prefixed[2])):
            return model
        if model := _by_name(name):
            return model
        if not prefixed:
            break
        name = prefixed[2]
    return None


def _by_name(name: str) -> ModelInfo | None:
    if _BEDROCK_ID.match(name) and (model := _sold_by(_PROVIDERS["aws"], name)):
        return model
    for maker in _MAKERS:
        if maker.model_match and maker.model_match.is_match(name):
            return _sold_by(maker, name)
    for maker in _MAKERS:  # some names, such as "text-embedding-3-small", give no hint of their maker
        if name in _INDEXES[maker.id].exact:
            return _sold_by(maker, name)
    return _sold_by(_PROVIDERS["openrouter"], name) if "/" in name else None


def _sold_by(provider: Provider, name: str) -> ModelInfo | None:
    for spelling in dict.fromkeys((name, _COMPACT_DATE.sub(r"-\1-\2-\3", name))):
        for seller in (provider.id, *(provider.fallback_model_providers or ())):
            if seller in _INDEXES and (model := _INDEXES[seller].find(spelling)):
                return model
    return None


def _alternatives(clause: MatchLogic) -> Iterator[MatchLogic]:
    if isinstance(clause, ClauseOr):
        for one in clause.or_:
            yield from _alternatives(one)
    else:
        yield clause


_PROVIDERS = {provider.id: provider for provider in providers}
_MAKERS = [provider for provider in providers if provider.model_match]
_INDEXES = {provider.id: _ModelIndex(provider) for provider in providers}
