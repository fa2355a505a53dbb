"""An ordinary slip on any line is shown at that line."""

import re

import pytest

from breaker.engine.parsing import PolicyError, parse_policy, starter_text

BLOCKS = """\
mode: enforce
timezone: "Europe/Berlin"  # where the team sits
grades:
  G3: [wire, "db_*"]
  G0: ['read_*', search]
rules:
  - name: budget
    signal: spend
    limit: 200
    window: day

  # Only at night.
  - name: night
    signal: actions
    match:
      grade: G3
      hours: "22:00-06:00"
    limit: 0
  - {name: flood, signal: actions, match: {action: "http_*"}, limit: 9}
  - {name: steps, signal: actions, per: run, limit: 500}
"""
KEY = r"^( *(?:- )?\w+)"
SLIPS = {
    "open double quote": (r'^([^#"]*"[^"]*)"', r"\1"),
    "open single quote": (r"^([^#']*'[^']*)'", r"\1"),
    "no colon": (f"{KEY}:", r"\1"),
    "no space after the colon": (f"{KEY}: ", r"\1:"),
    "an equals sign": (f"{KEY}: ", r"\1 = "),
    "one space too many": (r"^(?= *[\w-])", " "),
    "two spaces too many": (r"^(?= *[\w-])", "  "),
    "one space too few": (r"^ (?= *[\w-])", ""),
    "two spaces too few": (r"^  (?= *[\w-])", ""),
    "a tab": (r"^  (?= *[\w-])", "\t"),
    "no closing brace": (r"^( *- \{.*)\}$", r"\1"),
    "no closing bracket": (r"^([^#]*)\]$", r"\1"),
    "no dash": (r"^( *)- ", r"\1"),
}


@pytest.mark.parametrize("text", [BLOCKS, starter_text()], ids=["blocks", "starter"])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_shown_at_its_line(text, slip):
    lines, wrong = text.split("\n"), []
    for index, line in enumerate(lines):
        slipped = re.sub(*SLIPS[slip], line, count=1)
        try:
            parse_policy("\n".join([*lines[:index], slipped, *lines[index + 1 :]]))
        except PolicyError as error:
            if error.problems[0].line != index + 1:
                wrong.append((index + 1, slipped, error.problems[0]))

    assert wrong == []


@pytest.mark.parametrize("slip", SLIPS)
def test_each_slip_is_a_mistake_somewhere(slip):
    texts = [BLOCKS.replace(line, re.sub(*SLIPS[slip], line, count=1), 1) for line in BLOCKS.split("\n")]

    with pytest.raises(PolicyError):
        list(map(parse_policy, texts))
