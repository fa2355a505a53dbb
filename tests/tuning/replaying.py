"""Made-up steps, and where a policy trips on them."""

import random
import uuid
from contextlib import closing

from breaker.engine.clock import SECOND
from breaker.engine.parsing import parse_policy, parse_report, starter_text
from breaker.tuning.replay import Replay
from breaker.tuning.scratch import Line, Scratch

START = 1_772_539_200 * SECOND
COLOURS = ["red", "green", "blue", "white", "black", "brown", "pink", "grey", "gold", "teal"]
PAGE = "Our range of lamps covers desks, floors and ceilings, in many styles, and ships within three days."
RANDOM = random.Random(1)


def step(action, args=None, result=None, **more):
    return {"agent": "bot", "run": "r", "action": action, "args": args, "result": result, **more}


def times(count, *makers):
    return [make(n) for n in range(count) for make in makers]


def new_id():
    return str(uuid.UUID(int=RANDOM.getrandbits(128)))


def trips(steps, seconds=2, policy=None):
    """`after`, in a step, is its own pause in seconds."""
    with closing(Scratch()) as scratch:
        replay = Replay(parse_policy(policy or starter_text()), scratch)
        at = START
        for number, fields in enumerate(steps, 1):
            at += round(fields.get("after", seconds) * SECOND)
            report = parse_report({name: value for name, value in fields.items() if name != "after"})
            report.at = at
            replay.feed(Line(number, report, asked=False))
    return replay.summary.first_trips
