import subprocess
import sys

import pytest

from tests.client.helpers import environment, history
from tests.support.processes import ROOT

EXAMPLES = sorted(path for path in (ROOT / "examples").iterdir() if path.suffix in (".py", ".sh"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_example_is_stopped(fleet, example):
    command = [sys.executable if example.suffix == ".py" else "sh", example]
    done = subprocess.run(command, env=environment(fleet), text=True, capture_output=True, timeout=300)

    assert done.returncode == 0, done.stderr
    last_line = done.stdout.splitlines()[-1]
    if example.name == "supervised.sh":
        assert (last_line, history(fleet, None, "outcome")) == ("Stopped: exit status 124", [("error",)])
    elif example.name == "anthropic_client.py":
        assert last_line.startswith("Capped:") and "burn-rate" in last_line
    else:
        assert last_line.startswith("Stopped:")
        assert any(trip["id"] in last_line for trip in fleet.list("trips"))
    assert f"`{example.name}`" in (ROOT / "examples/README.md").read_text()


def test_the_manuals_curl_recipe(fleet, tmp_path):
    page = (ROOT / "docs/reference/integrations.md").read_text()
    recipe = page.split("## curl\n\n```sh")[1].split("```")[0]
    (tmp_path / "backup.sh").write_text("#!/bin/sh\necho ran >> log; exit 1")
    (tmp_path / "backup.sh").chmod(0o755)

    def status(script):
        return subprocess.run(
            ["sh", "-c", script], env=environment(fleet), cwd=tmp_path, timeout=60
        ).returncode

    assert status(recipe) == status(recipe) == 0
    fleet.trip("agent:cron")
    assert status(recipe) == 1

    assert (tmp_path / "log").read_text() == "ran\n" * 2
    assert history(fleet, None, "outcome") == [("error",)] * 2
