"""A reported action, reduced to the hashes that the loop score compares."""

from zlib import crc32

from breaker.engine.signals.repeats import hints
from breaker.engine.signals.repeats.findings import Trace
from breaker.engine.state.actions import Action

LONGEST_NAME = 40  # that a step remembers


class Move:
    """`idle_seconds` is the time since the step before."""

    __slots__ = ("action", "answer", "dead_end", "idle_seconds", "paused", "role", "scope", "trace")

    def __init__(self, action: Action, at_seconds: float, turn: int, idle_seconds: float) -> None:
        self.action, self.idle_seconds = action, idle_seconds
        self.paused = False  # the agent has slept since it last made this call
        self.role = role = hints.role_of(action.action)
        self.answer = answer = action.error or action.result
        # The same arguments from another agent, or on another target, are another call.
        self.scope = scope = f"{action.action}\n{action.agent}\n{action.target}\n"
        name, args, failed = action.action, action.args, action.failed
        fruitless = action.outcome == "empty" or bool(
            role.searches and answer and not failed and hints.found_nothing(answer)
        )
        self.dead_end = failed or fruitless
        if fruitless:
            said = found_nothing(name)
        elif role.sends and not failed and args and not args.empty:
            said = f"{name}\nsent"  # a receipt is no news
        elif answer:  # what one agent has read is still news to another
            said = f"{name}\nfailure\n{answer.shape}" if failed else scope + answer.shape
        else:
            said = ""
        worded = answer if failed else args
        self.trace = Trace(
            at_seconds,
            name[:LONGEST_NAME],
            checksum(scope + (args.core or args.intent)) if args else 0,
            checksum(said) if said else 0,
            sketch=worded.sketch if worded else "",
            turn=turn,
        )
        if answer and len(answer.preview) >= hints.SUBSTANTIAL_CHARS and not role.sends:
            self.trace.text = checksum(f"{action.agent}\n{action.target}\n{answer.digest}")
        if answer and answer.gist:
            self.trace.gist = int(answer.gist[:5], 16)

    @property
    def text(self) -> str:
        return self.answer.preview.lower() if self.answer else ""

    def is_receipt(self) -> bool:
        return self.role.sends or hints.is_receipt(self.text)

    def is_poll(self) -> bool:
        if self.role.sends:
            return False
        return self.role.polls or self.paused or hints.is_pending(self.text) or hints.waits(self.action.args)


def found_nothing(name: str) -> str:
    """What stands for an empty answer, however it is put: such answers often quote the query."""
    return f"{name}\nnothing"


def checksum(text: str) -> int:
    return crc32(text.encode()) or 1
