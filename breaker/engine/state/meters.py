"""Meters and marks: the small, bounded state behind a signal."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from msgspec import Raw, Struct

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity
from breaker.engine.state.links import Link
from breaker.engine.state.tally import EMPTY, Tally

NO_MEMORY = Raw()
# Shared: with `{}` as a default, every cached row would hold empty dicts of its own to copy and check.
NO_ENTRIES: Mapping[str, Any] = MappingProxyType({})


class Grant(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Extra room on one budget rule, given by a person."""

    rule: str
    limit: Quantity = 0  # the rule's at the time, to know it by if it is renamed
    amount: Quantity
    until: Instant
    covered: Tally = EMPTY  # the spending that it paid for, which stays paid for after `until`
    binding: str | None = None  # with `window: action`, of the ask that it is for; release 1.0 kept none
    action: str | None = None  # with `window: action`, the one action that took it


class Meter(Struct, omit_defaults=True, gc=False):
    """One signal's count for one subject. Assign to its fields; never change their values in place."""

    tally: Tally = EMPTY
    base: Tally = EMPTY  # what a rate is a share of
    reserved: Quantity = 0
    grants: tuple[Grant, ...] = ()
    since: Instant = 0  # the first action that it saw, for signals that learn
    latest: Quantity | None = None  # the last reading, for signals that are no sum
    peaks: dict[Instant, Quantity] | None = None
    samples: tuple[tuple[Instant, Quantity], ...] = ()  # a budget's earlier readings, for its rate
    told: Mapping[str, Instant] = NO_ENTRIES  # the limits that people were told are near, and until when
    expired: Tally = EMPTY  # a budget's latest buckets that have left its window: see `rewind`
    memory: Raw = NO_MEMORY  # anything else that a signal keeps, as JSON that only it reads


class Mark(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What a signal remembers of one item, such as a target. Each is a row, so a meter stays small."""

    subject: str
    at: Instant = 0
    keep_until: Instant = NEVER
    tally: Tally = EMPTY
    note: str | None = None
    links: tuple[Link, ...] = ()  # in a mark that the proxy keeps
