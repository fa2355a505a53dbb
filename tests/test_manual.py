"""The manual stays true: its links lead somewhere, the tests that it names exist, and its commands work."""

import re
import subprocess

import pytest

from tests.support.processes import BIN, ROOT, require

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[a-z]*/README.md")), *sorted(ROOT.glob("docs/*.md"))]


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


def commands(page, server):
    """A page's shell blocks, but for those that set up a checkout."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    script = re.sub(r"^(make run|\. \.venv/bin/activate).*\n", "", "".join(blocks), flags=re.MULTILINE)
    return script.replace("http://127.0.0.1:8000", server.url)


def run(script, server):
    env = server.env | {"PATH": f"{BIN}:{server.env['PATH']}"}
    bash = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(bash, env=env, cwd=server.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tour_gets_the_statuses_that_it_shows(own_server):
    script = commands("start.md", own_server)

    shown = re.findall(r"# (\d{3})$", script, re.MULTILINE)
    assert shown and re.findall(r"} (\d{3})$", run(script, own_server), re.MULTILINE) == shown


def test_the_examples_run_on_a_new_server_and_print_what_they_show(own_server):
    require("jq", install="apt install jq")
    script = "".join(commands(page, own_server) for page in ("policy.md", "api.md", "tuning.md"))
    [shown] = re.findall(r"```\n(Replayed .*?)```", (ROOT / "docs/tuning.md").read_text(), re.DOTALL)

    assert shown in run(script.replace("breaker drill", "# breaker drill"), own_server)  # tests/jobs drills
