"""Runs past reports through the real engine, and notes what a policy would have stopped."""

from dataclasses import replace
from decimal import Decimal

from msgspec import Struct, field, structs

from breaker.engine.answers import Answer, Refusal
from breaker.engine.clock import Instant
from breaker.engine.commands import Actor, ApproveHold, Ask, Command, DenyHold, Report, Reports
from breaker.engine.decide import decide
from breaker.engine.decisions import booking
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.stops import stops
from breaker.engine.policy.model import Policy
from breaker.engine.quantities import ZERO
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.events import Event
from breaker.tuning.scratch import Line, Scratch

TRIPS_KEPT = 20


class Work(Struct):
    actions: int = 0
    cost: Decimal = ZERO

    def add(self, action: Action) -> None:
        self.actions += action.kind != "anomaly"
        self.cost += action.cost


class Opening(Struct, kw_only=True):
    """A trip that would have happened."""

    subject: str
    rule: str
    line: int
    at: Instant
    detail: str
    saved: Work = field(default_factory=Work)


class Effects(Struct):
    """What one rule would have done."""

    trips: int = 0
    warnings: int = 0
    capped: int = 0
    held: int = 0
    saved: Work = field(default_factory=Work)


class Summary(Struct):
    """`saved` assumes that agents obey, that nobody re-authorizes, and that what ran is approved if held."""

    total: Work = field(default_factory=Work)
    saved: Work = field(default_factory=Work)
    refused_asks: int = 0  # that never ran at the time, and so are in neither of those
    first_at: Instant = 0
    last_at: Instant = 0
    rules: dict[str, Effects] = {}  # only those that did something
    first_trips: list[Opening] = []

    @property
    def trips(self) -> int:
        return sum(effects.trips for effects in self.rules.values())


def budgets_start(policy: Policy, start: Instant) -> Instant:
    """When the spending began that the policy's budgets still count at `start`. A run's is left out."""
    windows = [budget.window for budget in policy.budgets if not budget.per_action and budget.per != "run"]
    return max(min([start, *(window.starts(window.oldest(start)) for window in windows)]), 0)


class Replay:
    """An action that asked is asked again, and may be refused. One that only reported is recorded."""

    def __init__(self, policy: Policy, scratch: Scratch, start: Instant = 0) -> None:
        """Actions before `start` only fill the budgets."""
        self.policy = policy
        self.rows = scratch.rows
        self.now: Instant = 0
        self.summary = Summary()
        self._start = start
        budget_rules = tuple(rule for budget in policy.budgets for rule in budget.rules)
        self._budgets_only = replace(policy, rules=budget_rules, mode="observe")
        self._scratch = scratch
        self._kept: dict[str, Opening] = {}  # by subject
        self._events: list[Event] = []

    def feed(self, line: Line) -> tuple[Action, list[Opening]]:
        """Takes the next line in order of time. Returns its action, and the trips that it caused."""
        call, at = line.report.call, line.report.at
        assert call is not None
        assert at is not None
        self._scratch.spill()
        self.rows.actions.clear()  # ids are already unique, and no permit stays open
        self.rows.holds.clear()  # nor does any hold
        self.rows.hold_ids.clear()
        self._events = []
        self.now = max(self.now, at - 1)
        report = structs.replace(line.report, id=str(line.number))
        action = self._priced(call, report, at)
        if at < self._start:
            self._decide(Reports([] if line.was_refused else [report]), self._budgets_only)
            return action, []
        refusal = self._ask(call, report, line) if line.asked else self._tell(call, report)
        openings = self._note_events(line.number, at)
        self._note_action(action, refusal, line.was_refused)
        return action, openings

    def _priced(self, call: Call, report: Report, at: Instant) -> Action:
        action = booking.new_action(Draft(self.policy, self.rows, at), call, report.id, at)
        if report.outcome == "cancelled" and report.figures.empty:
            action.cost = ZERO
        booking.take_figures(self.policy, action, report.figures)
        return action

    def _ask(self, call: Call, report: Report, line: Line) -> Refusal | None:
        figures = line.estimate or report.figures
        ask = Ask(call=call, figures=figures, id=report.id, arguments=report.arguments)
        answer = self._decide(ask)
        if isinstance(answer, Refusal) and answer.hold:
            self._effects(answer.rule or "").held += 1
            self._end_hold(answer.hold, approve=not line.was_refused)
            answer = answer if line.was_refused else self._decide(ask)
        if isinstance(answer, Refusal):
            return answer
        self._decide(Reports([report]))
        return None

    def _end_hold(self, hold_id: str, *, approve: bool) -> None:
        hold = self.rows.holds[hold_id]
        assert hold is not None
        if not approve:
            self._decide(DenyHold(hold=hold_id, by=Actor("replay")))
            return
        for number in range(hold.approvals):
            self._decide(ApproveHold(hold=hold_id, by=Actor(f"replay-{number}"), reason="It ran."))

    def _tell(self, call: Call, report: Report) -> Refusal | None:
        earlier = stops(Draft(self.policy, self.rows, self.now), call.subjects().values())
        self._decide(Reports([report]))
        return earlier[0] if earlier else None

    def _decide(self, command: Command, policy: Policy | None = None) -> Answer:
        answer, writes, self.now = decide(policy or self.policy, self.rows, command, self.now + 1)
        self.rows.absorb(writes)
        self._events += writes.events
        return answer

    def _note_events(self, number: int, at: Instant) -> list[Opening]:
        openings = []
        for event in self._events:
            if event.kind == "would_trip":
                self._effects(event.data["rule"]).warnings += 1
            elif event.kind == "tripped":
                rule, detail = event.data["rule"], event.data["detail"]
                self._effects(rule).trips += 1
                openings.append(Opening(subject=event.subject, rule=rule, line=number, at=at, detail=detail))
                if len(self._kept) < TRIPS_KEPT:
                    self._kept[event.subject] = openings[-1]
                    self.summary.first_trips.append(openings[-1])
        return openings

    def _note_action(self, action: Action, refusal: Refusal | None, was_refused: bool) -> None:
        summary = self.summary
        summary.first_at, summary.last_at = summary.first_at or action.at, action.at
        if refusal and refusal.trip is None and refusal.hold is None:
            self._effects(refusal.rule or "").capped += 1
        if was_refused:
            summary.refused_asks += 1
            return
        summary.total.add(action)
        if refusal:
            summary.saved.add(action)
            self._effects(refusal.rule or "").saved.add(action)
            if refusal.trip and refusal.subject in self._kept:
                self._kept[refusal.subject].saved.add(action)

    def _effects(self, rule: str) -> Effects:
        return self.summary.rules.setdefault(rule, Effects())
