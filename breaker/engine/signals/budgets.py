"""Budgets: quantities that an ask reserves, a report books, and no resume forgets."""

from datetime import tzinfo

from msgspec.structs import replace

from breaker.engine.clock import HOUR, Instant
from breaker.engine.commands import Figures
from breaker.engine.quantities import SMALLEST, Quantity, Unit, rounded_up
from breaker.engine.rules.rule import Rule
from breaker.engine.sentences import who
from breaker.engine.signals.base import Signal
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Grant, Meter
from breaker.engine.state.tally import EMPTY, Tally
from breaker.engine.state.windows import BUCKETS

KEPT_SINGLE_GRANTS = 50
SINGLE_GRANT_LASTS = HOUR
KEPT_PERIODS = 3  # days or months that are over
PERIODS = {"day": "today's", "month": "this month's"}


class Budget(Signal):
    family = "spend"
    options = frozenset({"required"})
    windows = Signal.windows | {"action"}
    field: str  # what the agent calls the quantity
    verbs = ("use", "used")
    measure = ""  # what follows a figure, with a space before it

    def __init__(self, rule: Rule, zone: tzinfo) -> None:
        super().__init__(rule, zone)
        self.per_action = rule.window.kind == "action"

    def quantity(self, action: Action) -> Quantity:
        raise NotImplementedError

    def is_given(self, figures: Figures) -> bool:
        raise NotImplementedError

    def least(self, action: Action) -> Quantity:
        """The room that an ask with no estimate needs. Only a model call is sure to use some."""
        return 0

    def restart(self, meter: Meter, now: Instant) -> Meter:
        return meter

    def reserve(self, meter: Meter, action: Action) -> None:
        if self.per_action:
            self._take_grants(meter, action, action.at)
        else:
            meter.reserved += self.quantity(action)

    def book(self, meter: Meter, action: Action, now: Instant) -> None:
        """Charge an action that is settled or lost."""
        if self.per_action:
            self._take_grants(meter, action, now)
        else:
            self._charge(meter, self.quantity(action), action, now)
            if meter.grants:
                self._cover(meter, now)

    def undo(self, meter: Meter, action: Action, now: Instant) -> None:
        """Take back what an open permit reserved, or what a lost one was charged."""
        if self.per_action:
            return
        if action.state == "open":
            meter.reserved -= self.quantity(action)
        else:
            self._charge(meter, -self.quantity(action), action, now)

    def granted(self, rule: Rule, meter: Meter, now: Instant, action: Action | None = None) -> Quantity:
        """The room that people have added to this rule's limit."""
        total: Quantity = 0
        for grant in meter.grants:
            if not self._belongs(grant, rule):
                continue
            if not self.per_action:
                total += grant.amount if now < grant.until else grant.covered.total(self.window, now)
            elif (action and grant.action == action.id) or _is_free_for(grant, action, now):
                total += grant.amount
        return total

    def grant(self, rule: Rule, meter: Meter, amount: Quantity, now: Instant, refused: Action | None) -> None:
        """With `window: action`, it is for the ask that was `refused` and no other."""
        grant = Grant(rule=rule.name, limit=rule.limit, amount=amount, until=self.window.forgets(now))
        if not self.per_action:
            meter.grants += (grant,)
            self._cover(meter, now)
        elif refused:
            grant = replace(grant, binding=refused.binding(), until=now + SINGLE_GRANT_LASTS)
            meter.grants = (*meter.grants, grant)[-KEPT_SINGLE_GRANTS:]

    def has_admitted(self, meter: Meter, refused: Action) -> bool:
        """Whether a grant for one action has let this ask through since it was refused."""
        taken = (one for one in meter.grants if one.action and one.until - SINGLE_GRANT_LASTS > refused.at)
        return any(one.binding == refused.binding() for one in taken)

    def tell(self, subject: str, meter: Meter, observed: Quantity, limit: Quantity, action: Action) -> str:
        use, used = self.verbs
        is_ask, allowed = action.state == "open", self._show(limit)
        if self.per_action:
            what = f"{f'asked to {use}' if is_ask else used} {self._show(rounded_up(observed))}{self.measure}"
            return f"{who(subject)} {what} on one call of {action.action}, over the limit of {allowed}"
        period = PERIODS.get(self.window.kind)
        allowed += self.measure
        budget = f"{period} {allowed}" if period else f"the {allowed} allowed{self.within}"
        asked = self.quantity(action) if is_ask else 0
        so_far = f"{who(subject)} has {used} {self._show(rounded_up(observed - asked))} of {budget}"
        return f"{so_far} and asked for {self._show(rounded_up(asked))} more" if asked else so_far

    def _show(self, value: Quantity) -> str:
        return self.unit.show(value).removesuffix(".00")

    def _charge(self, meter: Meter, amount: Quantity, action: Action, now: Instant) -> None:
        at, oldest = action.booked_at or action.at, self.window.oldest(now)
        if meter.tally.first < oldest:
            self._keep_expired(meter, meter.tally.buckets(), oldest)
        if at < now and self.window.bucket(at) < oldest:
            self._keep_expired(meter, {self.window.bucket(at): amount}, oldest)
        meter.tally = meter.tally.plus(amount, self.window, at, now)

    def _keep_expired(self, meter: Meter, buckets: dict[int, Quantity], oldest: int) -> None:
        """Remember the latest spending that is out of the window, in case the clock is only ahead."""
        kept = meter.expired.buckets()
        kept |= {one: kept.get(one, 0) + amount for one, amount in buckets.items() if one < oldest}
        latest = sorted(kept)[-KEPT_PERIODS:]
        first = latest[-1] - BUCKETS if self.window.kind == "sliding" else latest[0]
        meter.expired = Tally.of({one: amount for one, amount in kept.items() if one >= first})

    def _belongs(self, grant: Grant, rule: Rule) -> bool:
        """A grant whose rule was renamed stays with the meter: on the one rule nearest its old limit."""
        if any(grant.rule == other.name for other in self.rules):
            return grant.rule == rule.name
        return rule is min(self.rules, key=lambda other: abs(other.limit - grant.limit))

    def _take_grants(self, meter: Meter, action: Action, now: Instant) -> None:
        """With `window: action`, a grant is good once."""
        needing = [rule for rule in self.rules if self.quantity(action) > rule.limit]
        if any(grant.action == action.id for grant in meter.grants):
            return
        meter.grants = tuple(
            replace(grant, action=action.id)
            if _is_free_for(grant, action, now) and any(self._belongs(grant, rule) for rule in needing)
            else grant
            for grant in meter.grants
        )

    def _cover(self, meter: Meter, now: Instant) -> None:
        """Note which spending the grants pay for. Only in a sliding window can it outlive them."""
        grants = [g for g in meter.grants if now < g.until or g.covered.total(self.window, now)]
        if self.window.kind == "sliding":
            for rule in self.rules:
                uncovered = dict(meter.tally.live(self.window, now))
                mine = [index for index, grant in enumerate(grants) if self._belongs(grant, rule)]
                for index in mine:
                    grants[index] = self._keep_cover(grants[index], uncovered, now)
                for index in mine:
                    if now < grants[index].until:
                        grants[index] = self._extend_cover(grants[index], uncovered, rule, now)
        meter.grants = tuple(grants)

    def _keep_cover(self, grant: Grant, uncovered: dict[int, Quantity], now: Instant) -> Grant:
        """A correction may have shrunk the spending that the grant paid for."""
        covered = EMPTY
        for bucket, value in grant.covered.live(self.window, now):
            if kept := min(value, uncovered.get(bucket, 0)):
                uncovered[bucket] -= kept
                covered = covered.plus(kept, self.window, self.window.starts(bucket), now)
        return replace(grant, covered=covered)

    def _extend_cover(self, grant: Grant, uncovered: dict[int, Quantity], rule: Rule, now: Instant) -> Grant:
        """The grant pays for the newest spending above the limit."""
        covered = grant.covered
        owed = min(sum(uncovered.values()) - rule.limit, grant.amount - covered.sum)
        for bucket in reversed(uncovered):
            if owed <= 0:
                break
            paid = min(owed, uncovered[bucket])
            uncovered[bucket] -= paid
            owed -= paid
            covered = covered.plus(paid, self.window, self.window.starts(bucket), now)
        return replace(grant, covered=covered)


def _is_free_for(grant: Grant, action: Action | None, now: Instant) -> bool:
    if grant.action is not None or grant.until <= now:
        return False
    return action is None or grant.binding is None or grant.binding == action.binding()


class Spend(Budget):
    """Money, in USD."""

    nouns = ("of spend", "of spend")
    unit = Unit.MONEY
    field = "cost"
    verbs = ("spend", "spent")

    def quantity(self, action: Action) -> Quantity:
        return action.cost

    def is_given(self, figures: Figures) -> bool:
        return figures.cost is not None or figures.usage is not None

    def least(self, action: Action) -> Quantity:
        return SMALLEST if action.priced_by == "default" else 0


class Tokens(Budget):
    """Model tokens, input and output together."""

    nouns = ("token", "tokens")
    field = "tokens"
    measure = " tokens"

    def quantity(self, action: Action) -> Quantity:
        return action.tokens

    def is_given(self, figures: Figures) -> bool:
        return figures.tokens is not None or figures.usage is not None

    def least(self, action: Action) -> Quantity:
        return int(action.kind == "model" and action.usage is None)


class Amount(Budget):
    """Any quantity in an action's `amounts`, such as refunds or rows."""

    unit = Unit.AMOUNT

    def __init__(self, rule: Rule, zone: tzinfo) -> None:
        super().__init__(rule, zone)
        self.field = rule.signal
        self.amount = rule.signal.removeprefix("amounts.")
        self.nouns = (f"of {self.amount}", f"of {self.amount}")
        self.measure = f" {self.amount}" if self.amount.endswith("s") else f" in {self.amount}"

    def quantity(self, action: Action) -> Quantity:
        return action.amounts.get(self.amount, 0)

    def is_given(self, figures: Figures) -> bool:
        return self.amount in figures.amounts
