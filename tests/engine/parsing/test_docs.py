import re
import textwrap
from pathlib import Path

import pytest

from breaker.engine.parsing import parse_policy
from breaker.engine.signals import SIGNALS

ROOT = Path(__file__).parents[3]
YAML_BLOCK = re.compile(r"^ *```ya?ml\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def policies_in_docs():
    """Whole policies, and bare lists of rules or settings, which are completed here."""
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]):
        for number, block in enumerate(YAML_BLOCK.findall(page.read_text()), 1):
            text = textwrap.dedent(block)
            if not re.search(r"\bsignal:|^(mode|timezone|default_cost|prices|grades):", text, re.MULTILINE):
                continue
            if not re.search(r"^rules:", text, re.MULTILINE):
                text = f"rules:\n{text}" if "signal:" in text else f"{text}rules: []"
            yield pytest.param(text, id=f"{page.name}-{number}")


@pytest.mark.parametrize("text", list(policies_in_docs()))
def test_every_policy_in_the_docs_parses(text):
    assert len(parse_policy(text).rules) == len(re.findall(r"^[^#\n]*\bsignal:", text, re.MULTILINE))


def test_the_reference_has_examples_and_names_every_signal():
    reference = (ROOT / "docs/reference/policy.md").read_text()
    assert any(example.id.startswith("policy.md") for example in policies_in_docs())
    assert [name for name in SIGNALS if f"`{name}`" not in reference] == []
