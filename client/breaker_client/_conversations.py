"""What one step of a run leaves for the next in this process: the turn, and a note for the model."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from weakref import WeakSet

MAX_RUNS = 5_000


@dataclass
class Conversation:
    turn: str | None = None  # The latest that an integration has seen.
    notes: dict[str, str] = field(default_factory=dict)  # By agent: the latest that no model has had.
    open_tools: WeakSet[object] = field(default_factory=WeakSet)

    def see_turn(self, turn: str | None) -> None:
        """A message that appears while a tool runs is that tool's prompt to a model, not a person's."""
        if turn and not self.open_tools:
            self.turn = turn


class Conversations:
    """The most recently used runs' conversations. They outlive `run` blocks, which are optional."""

    def __init__(self) -> None:
        self._by_run: OrderedDict[str, Conversation] = OrderedDict()
        self._lock = threading.RLock()

    def of(self, run_id: str | None) -> Conversation:
        if run_id is None:  # Such steps may serve different people, so they share nothing.
            return Conversation()
        with self._lock:
            self._by_run[run_id] = conversation = self._by_run.pop(run_id, None) or Conversation()
            if len(self._by_run) > MAX_RUNS:
                self._by_run.popitem(last=False)
            return conversation
