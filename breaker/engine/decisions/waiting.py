"""Notes that a run waits for a hold, so that `duration` leaves that time out."""

from breaker.engine.clock import Instant
from breaker.engine.decisions.draft import Draft
from breaker.engine.state.actions import Call


def note_held(draft: Draft, call: Call, until: Instant) -> None:
    """The call's run waits from now until its next permit, or `until` if that comes first."""
    name = call.subjects().get("run")
    run = draft.subject(name) if name else None
    if name is None or run is None or (run.held and run.held[1] >= until):
        return
    draft.edit_subject(name).held = (run.held[0] if run.held else draft.now, until)
