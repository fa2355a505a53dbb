"""Starting a new budget from retained history, without keeping agents waiting while that is read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from breaker.engine import clock
from breaker.engine.parsing.requests import MAX_TTL_SECONDS
from breaker.engine.signals import Budget
from breaker.engine.state.actions import Action
from breaker.engine.state.editor import edit_meter
from breaker.engine.state.meters import Meter
from breaker.store import codec
from breaker.store.ledger import Ledger, locked, tables
from breaker.store.models import ActionRow, Fleet

ACTIONS_PER_STEP = 1000


class Backfill:
    """Fills slots that no active policy uses yet. A settled action never changes, so it is read unlocked."""

    def __init__(self, fleet: Fleet, budgets: list[Budget]) -> None:
        self.fleet = fleet
        self.budgets = [budget for budget in budgets if not budget.per_action]
        now = clock.now()
        starts = (budget.window.starts(budget.window.oldest(now)) for budget in self.budgets)
        self.after = min(starts, default=0) - MAX_TTL_SECONDS * clock.SECOND
        self.unsettled: list[str] = []

    def read_history(self) -> None:
        for actions in self._steps():
            self.unsettled += [action.id for action in actions if action.state != "settled"]
            if counted := self._count(action for action in actions if action.state == "settled"):
                with locked(self.fleet.name) as ledger:
                    self._store(ledger, counted)

    def finish(self, ledger: Ledger) -> None:
        """Under the lock that activates the policy: what was unsettled, and what has come since."""
        ledger.write()
        unsettled = filter(None, tables.ACTIONS.read(self.fleet.id, self.unsettled).values())
        self._store(ledger, self._count(unsettled))
        for actions in self._steps():
            self._store(ledger, self._count(actions))

    def _steps(self) -> Iterator[list[Action]]:
        """Stops at a short step, since a busy fleet always has a few more."""
        while self.budgets:
            rows = ActionRow.objects.filter(fleet=self.fleet, number__gt=self.after).order_by("number")
            actions = [
                codec.ACTION.load(text) for text in rows.values_list("data", flat=True)[:ACTIONS_PER_STEP]
            ]
            if actions:
                self.after = actions[-1].number
                yield actions
            if len(actions) < ACTIONS_PER_STEP:
                return

    def _count(self, actions: Iterable[Action]) -> dict[tuple[str, Budget], Meter]:
        counted: dict[tuple[str, Budget], Meter] = defaultdict(Meter)
        now = clock.now()
        for action in actions:
            subjects = action.subjects()
            for budget in self.budgets:
                if budget.per in subjects and budget.quantity(action) and budget.covers(action):
                    meter = counted[subjects[budget.per], budget]
                    if action.state == "open":
                        budget.reserve(meter, action)
                    else:
                        budget.book(meter, action, now)
        return counted

    def _store(self, ledger: Ledger, counted: dict[tuple[str, Budget], Meter]) -> None:
        subjects = ledger.rows.subjects
        subjects.update(
            tables.SUBJECTS.read(self.fleet.id, [name for name, _ in counted if name not in subjects])
        )
        draft = ledger.draft()
        for (name, budget), part in counted.items():
            meter, window = edit_meter(draft.edit_subject(name), budget.slot), budget.window
            meter.reserved += part.reserved
            for bucket, amount in part.tally.buckets().items():
                meter.tally = meter.tally.plus(amount, window, window.starts(bucket), ledger.now)
        ledger.absorb(draft.writes)
