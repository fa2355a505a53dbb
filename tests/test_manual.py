"""The manual stays true: its links lead somewhere, the tests that it names exist, and its commands work."""

import re
import subprocess
import sys

import pytest

from scripts import reference
from tests.support import eventually
from tests.support.processes import BIN, ROOT, require
from tests.support.provider import Call, Provider, Say

PAGES = sorted({ROOT / "README.md", *ROOT.glob("[a-z]*/README.md"), *ROOT.glob("docs/**/*.md")})


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page

        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    listed = set(re.findall(r"\]\(([\w/-]+\.md)\)", (docs / "README.md").read_text()))

    assert listed == {str(page.relative_to(docs)) for page in docs.rglob("*.md")} - {"README.md"}


def test_the_generated_reference_is_current():
    parts = [name for page in reference.PAGES for _, name, _ in reference.PART.findall(page.read_text())]
    stale = [page.name for page in reference.PAGES if page.read_text() != reference.regenerated(page)]

    assert sorted(parts) == sorted(reference.PARTS)
    assert not stale, "Run `make docs`."


def test_the_tests_behind_the_guarantees_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs/guarantees.md").read_text())

    assert len(named) > 6
    assert [name for path, name in named if f"def {name}(" not in (ROOT / "tests" / path).read_text()] == []


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page, server):
    """A page's shell blocks, but for those that set up a checkout."""
    blocks = shell_blocks(ROOT / "docs" / page)
    script = re.sub(r"^(make run|\. \.venv/bin/activate).*\n", "", "".join(blocks), flags=re.MULTILINE)
    return script.replace("http://127.0.0.1:8000", server.url)


def run(script, server):
    env = server.env | {"PATH": f"{BIN}:{server.env['PATH']}", "BREAKER_URL": server.url}
    bash = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(bash, env=env, cwd=server.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tour_and_the_guides_get_the_statuses_that_they_show(own_server):
    pages = ("start.md", "guides/customer-budgets.md", "guides/refunds.md", "guides/on-call.md")
    script = "".join(commands(page, own_server) for page in pages)

    shown = re.findall(r"# (\d{3})$", script, re.MULTILINE)
    assert shown and re.findall(r"} (\d{3})$", run(script, own_server), re.MULTILINE) == shown


def test_the_examples_run_on_a_new_server_and_print_what_they_show(own_server):
    require("jq", install="apt install jq")
    script = "".join(commands(page, own_server) for page in ("reference/api.md", "guides/tuning.md"))
    [shown] = re.findall(r"```\n(Replayed .*?)```", (ROOT / "docs/guides/tuning.md").read_text(), re.DOTALL)

    assert shown in run(script.replace("breaker drill", "# breaker drill"), own_server)  # tests/jobs drills


# In Claude Code's place: the Anthropic SDK, which reads the same two variables. Its tool always fails.
CODING_AGENT = """
import sys, anthropic
client, messages = anthropic.Anthropic(), [{"role": "user", "content": sys.argv[-1]}]
for _ in range(30):
    answer = client.messages.create(model="claude-sonnet-4-6", max_tokens=99, messages=messages)
    result = {"type": "tool_result", "tool_use_id": answer.content[-1].id, "content": "No.", "is_error": True}
    messages += [{"role": "assistant", "content": answer.content}, {"role": "user", "content": [result]}]
"""


def test_the_readmes_first_three_lines_stop_a_coding_agent_that_loops(own_server):
    start, *lines = shell_blocks(ROOT / "README.md")[0].splitlines()
    assert start.startswith("make run") and len(lines) == 2
    [token] = eventually(lambda: re.findall(r"Agent token +(\S+)", own_server.process.output))
    (own_server.folder / ".venv").symlink_to(BIN.parent)
    (own_server.folder / "agent.py").write_text(CODING_AGENT)

    with Provider(*(Say(calls=[Call("Bash", {"command": "make"})]) for _ in range(30))) as provider:
        script = "\n".join(lines).replace("http://127.0.0.1:8000", own_server.url).replace("THE_TOKEN", token)
        script = script.replace("https://api.anthropic.com", provider.url)
        assert re.findall(r"://([^:/ ]+)", script) == ["127.0.0.1"] * 2
        bash = ["bash", "-ec", f'claude() {{ "{sys.executable}" agent.py "$@"; }}\n{script}']
        env = {name: value for name, value in own_server.env.items() if not name.startswith("ANTHROPIC_")}
        done = subprocess.run(
            bash, env=env, cwd=own_server.folder, input="made-up-key", text=True, capture_output=True
        )

    assert done.returncode == 1 and f"{own_server.url}/trips/" in done.stderr, done.stderr
    assert 1 < len(provider.received) < 12
    assert {request.headers["x-api-key"] for request in provider.received} == {"made-up-key"}


def test_the_ci_guide_fails_the_job_of_an_agent_that_loops_and_no_other(own_server):
    claude = own_server.folder / "claude"
    claude.write_text(f"#!{sys.executable}{CODING_AGENT}")
    claude.chmod(0o755)
    script = commands("guides/coding-agent.md", own_server)
    script = script.replace("-- claude -p", "-- ./claude -p").replace(
        'build"\n', 'build" || echo "exit $?"\n'
    )

    with Provider(*(Say(calls=[Call("Bash", {"command": "make"})]) for _ in range(30))) as provider:
        script = script.replace("https://api.anthropic.com", provider.url)
        assert re.findall(r"://([^:/ ]+)", script) == ["127.0.0.1"]
        script = script.replace("--key-stdin", "--key-stdin <<< made-up-key")
        printed = run(f"unset ${{!ANTHROPIC_*}}; CI_JOB_ID=7\n{script}", own_server)

    assert "exit 123" in printed
    assert [trip["subject"] for trip in own_server.admin.get("trips?fleet=ci").results] == ["run:job-7"]
