"""The manual stays true: its links lead somewhere, the tests that it names exist, and its tour works."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import BIN

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("*/README.md")), *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page

        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_tests_behind_the_guarantees_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs/guarantees.md").read_text())

    assert len(named) > 6
    assert [name for path, name in named if f"def {name}(" not in (ROOT / "tests" / path).read_text()] == []


def test_the_tour_gets_the_statuses_that_it_shows(own_server):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/start.md").read_text(), re.DOTALL)
    script = "".join(block for block in blocks if block != "make run\n")
    script = script.replace("http://127.0.0.1:8000", own_server.url).replace(".venv/bin", str(BIN))

    done = subprocess.run(["bash", "-ec", script], env=own_server.env, capture_output=True, text=True)

    shown = re.findall(r"# (\d{3})$", script, re.MULTILINE)
    assert shown and re.findall(r"} (\d{3})$", done.stdout, re.MULTILINE) == shown, done.stderr
