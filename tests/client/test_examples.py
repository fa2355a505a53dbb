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
    else:
        assert last_line.startswith("Stopped:")
        assert any(trip["id"] in last_line for trip in fleet.list("trips"))
    assert f"`{example.name}`" in (ROOT / "examples/README.md").read_text()
