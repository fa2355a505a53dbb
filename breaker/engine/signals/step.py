"""One action, as the signals see it."""

from breaker.engine.clock import Instant
from breaker.engine.state.actions import Action
from breaker.engine.state.editor import RowEditor


class Step:
    """`at` is the moment that it counts at, which a late report puts before `now`.

    `subjects` holds the names of the action's subjects by their `per`, and `rows` their rows, ready to edit.
    """

    __slots__ = ("action", "at", "editor", "now", "rows", "subjects")

    def __init__(self, editor: RowEditor, action: Action, at: Instant, subjects: dict[str, str]) -> None:
        self.editor = editor
        self.action = action
        self.at = at
        self.now = editor.now
        self.subjects = subjects
        self.rows = {per: editor.edit_subject(name) for per, name in subjects.items()}
