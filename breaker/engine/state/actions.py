"""An action: what the agent said it would do, what that cost, and how it ended."""

from decimal import Decimal
from hashlib import sha256
from typing import Literal, TypeAlias

from msgspec import Struct, json

from breaker.engine.clock import Instant
from breaker.engine.names import FLEET
from breaker.engine.pricing.prices import Usage
from breaker.engine.quantities import ZERO, text
from breaker.engine.state.content import Content
from breaker.engine.state.figures import Figures

Kind: TypeAlias = Literal["tool", "model", "handoff", "anomaly"]
Outcome: TypeAlias = Literal["ok", "error", "rejected", "empty", "cancelled"]
PricedBy: TypeAlias = Literal["agent", "usage", "default"]

FAILURES: frozenset[str] = frozenset({"error", "rejected"})


class Call(Struct, omit_defaults=True, gc=False):
    """Who does what. An anomaly is a call of the kind "anomaly", and may name no action."""

    agent: str
    action: str = ""
    kind: Kind = "tool"
    run: str | None = None
    opening: str | None = None  # if its run is named after this call, a digest of the conversation's start
    turn: str | None = None  # the person's message that it answers
    target: str | None = None
    labels: dict[str, str] = {}
    args: Content | None = None
    attempt: int = 1
    context: Decimal | None = None
    anomaly: str | None = None

    def subjects(self) -> dict[str, str]:
        """The breakers that this call passes, by the `per` that counts each."""
        found = {FLEET: FLEET}
        if self.agent:
            found["agent"] = f"agent:{self.agent}"
        if self.run:
            found["run"] = f"run:{self.run}"
        if self.action:
            found["action"] = f"action:{self.action}"
        if self.target:
            found["target"] = f"target:{self.target}"
        for key, value in self.labels.items():
            found[f"labels.{key}"] = f"labels.{key}:{value}"
        return found


class Action(Call, kw_only=True, omit_defaults=True, gc=False):
    """The record of a call. Its quantities are estimates until it is settled."""

    id: str
    number: Instant  # when the server first heard of it: unique in the fleet, and never before `at`
    at: Instant
    state: Literal["open", "settled", "lost"]
    grade: str | None = None
    cost: Decimal = ZERO
    tokens: int = 0
    amounts: dict[str, Decimal] = {}
    from_arguments: tuple[str, ...] = ()  # the amounts that the policy read, which no report replaces
    model: str | None = None
    usage: Usage | None = None
    priced_by: PricedBy | None = None  # None if nothing gave it a cost, and in rows from release 1.0
    fallback_price: bool = False
    cost_is_estimate: bool = False  # it was settled without a measured cost
    estimate: Figures | None = None  # what its ask said, once its report has said otherwise
    expires_at: Instant | None = None  # only a permit has one
    report_optional: bool = False  # if its permit is lost, that says nothing about the agent
    whole_args: str | None = None  # the digest of all its arguments, if `args` leaves out remarks
    hold: str | None = None  # the hold whose approval it used
    probes: tuple[str, ...] = ()  # the trips whose probes it took a slot of
    booked_at: Instant | None = None
    booked_on: int | None = None  # a lost permit's day, so that its correction finds it in any time zone
    outcome: Outcome | None = None
    result: Content | None = None
    error: Content | None = None

    @property
    def asked(self) -> bool:
        return self.expires_at is not None

    def binding(self) -> str:
        """Equal only for asks of the very same thing. Holds and grants store it: it must never change."""
        run = self.run if self.opening is None else [self.opening]  # asking again would name another run
        who = (self.agent, run, self.action, self.kind, self.target, self.labels, self.model)
        arguments = self.whole_args or (self.args and self.args.digest)
        amounts = {name: text(amount) for name, amount in self.amounts.items()}
        content = json.encode([*who, arguments, text(self.cost), self.tokens, amounts], order="sorted")
        return sha256(content).hexdigest()

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def input(self) -> int:
        """Input tokens, cached ones included."""
        return self.usage.input if self.usage else 0

    @property
    def cached(self) -> int:
        return self.usage.cached if self.usage else 0

    @property
    def output(self) -> int:
        return self.usage.output if self.usage else 0

    @property
    def estimated(self) -> bool:
        """Whether its cost rests on an estimate, the default cost or the fallback price."""
        return self.state != "settled" or self.cost_is_estimate or self.fallback_price

    def figures(self) -> Figures:
        """Its quantities as its agent gave them, so that another policy can price them."""
        has_cost = self.priced_by == "agent" or (self.priced_by is None and self.cost)
        return Figures(
            cost=self.cost if has_cost else None,
            tokens=None if self.tokens == self.input + self.output else self.tokens,
            amounts=self.amounts,
            usage=self.usage,
        )
