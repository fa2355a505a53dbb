import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.helpers import environment, history
from tests.support import Process, eventually

# A shell and a grandchild that both ignore SIGTERM.
STUBBORN = "trap '' TERM; sleep 600 & echo ready $!; wait"
# For a short patience with a server that is away, but not with one that is slow.
UNHURRIED = """
from breaker_client import _asking, _supervisor
_asking.SHORTEST_TRY_SECONDS = 60
raise SystemExit(_supervisor.main())
"""


def supervise(fleet, *arguments, **variables):
    command = ["breaker-run", "--agent", "bot", *arguments]
    return subprocess.run(
        command, env=environment(fleet) | variables, text=True, capture_output=True, timeout=120
    )


@pytest.fixture
def start(tmp_path):
    started = []

    def make(fleet, script, *options, program=("breaker-run",)):
        command = [*program, "--agent", "bot", "--grace", "0.2", *options, "--", "sh", "-c", script]
        started.append(process := Process(command, tmp_path / f"{len(started)}.log", env=environment(fleet)))
        process.wait_until(lambda: "ready" in process.output)
        return process

    yield make
    for process in started:
        process.stop()


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], text=True, capture_output=True).stdout
    return not state.strip() or state.startswith("Z")


def test_the_commands_output_and_status_pass_through_and_are_reported(fleet):
    done = supervise(fleet, "--run", "r1", "--", "sh", "-c", "echo $BREAKER_AGENT $BREAKER_RUN; exit 3")

    assert (done.returncode, done.stdout) == (3, "bot r1\n")
    assert history(fleet, None, "action", "run", "outcome") == [("sh", "r1", "error")]


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_options_after_the_program_are_the_programs(fleet, separator):
    done = supervise(fleet, *separator, "echo", "a", "--timeout", "0", "--", "b")

    assert (done.returncode, done.stdout) == (0, "a --timeout 0 -- b\n")


@pytest.mark.parametrize("arguments", [["--"], ["--timeout", "soon", "true"], ["--time", "5", "true"]])
def test_a_mistake_in_the_options_has_its_own_status(fleet, arguments):
    assert supervise(fleet, *arguments).returncode == 125


def test_a_kill_ends_the_whole_process_group(fleet, operator, start):
    process = start(fleet, STUBBORN)
    operator.kill(fleet, subject="agent:bot")

    assert process.popen.wait(60) == 123
    eventually(lambda: has_ended(process.output.split()[1]))
    assert "kill" in process.output


def test_a_trip_ends_only_a_command_that_asked_for_that(fleet, start):
    patient, strict = start(fleet, "echo ready; sleep 600"), start(fleet, STUBBORN, "--stop-on-trip")
    fleet.trip()

    assert strict.popen.wait(60) == 123
    assert patient.stop(signal.SIGTERM) == 128 + signal.SIGTERM


@pytest.mark.parametrize("launch", ["setsid sh -c '{}' &", "(setsid sh -c '{}' &);"], ids=["child", "orphan"])
def test_a_kill_ends_a_descendant_that_started_its_own_session(fleet, operator, start, launch):
    tool = 'trap "" TERM; echo ready $$; exec sleep 600'
    process = start(fleet, f"{launch.format(tool)} sleep 600")
    operator.kill(fleet, subject="agent:bot")

    assert process.popen.wait(60) == 123
    assert has_ended(process.output.split()[1])


def test_a_command_that_exits_with_0_fails_if_its_run_is_stopped_by_then(fleet, start, tmp_path):
    script = f"echo ready; until [ -e {tmp_path}/done ]; do sleep 0.05; done"
    stopped, other = (start(fleet, script, "--run", run) for run in ("r1", "r2"))
    trip = fleet.trip("run:r1")
    (tmp_path / "done").touch()

    assert (stopped.popen.wait(60), other.popen.wait(60)) == (123, 0)
    assert trip in stopped.output


def test_a_job_fails_when_the_hook_has_stopped_it_at_a_tool(fleet):
    trip = fleet.trip("action:bash")
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "toolu_01"}
    done = supervise(fleet, "sh", "-c", f"echo {shlex.quote(json.dumps(event))} | breaker-hook")

    assert done.returncode == 123 and trip in done.stderr


def test_the_wall_clock_limit(fleet):
    assert supervise(fleet, "--timeout", "0.2s", "--", "sleep", "600").returncode == 124
    assert history(fleet, None, "outcome") == [("error",)]


def test_what_a_command_leaves_behind_is_ended(fleet):
    done = supervise(
        fleet, "--grace", "0.2", "--", "sh", "-c", "sleep 600 & echo $!; setsid sleep 600 & echo $!"
    )

    assert [has_ended(pid) for pid in done.stdout.split()] == [True, True]


def test_nothing_starts_without_a_permit(fleet, nowhere, tmp_path):
    touch = ["--", "touch", str(tmp_path / "ran")]
    assert supervise(fleet, "--patience", "0", *touch, BREAKER_URL=nowhere).returncode == 123
    assert supervise(fleet, *touch, BREAKER_TOKEN="").returncode == 125
    assert supervise(fleet, "--", str(tmp_path / "missing")).returncode == 127
    fleet.trip()
    assert supervise(fleet, *touch).returncode == 123

    assert not Path(touch[-1]).exists()


def test_a_command_ends_when_the_server_stays_away(own_server, start):
    fleet = own_server.fleet()
    closed, opened = (
        start(fleet, STUBBORN, "--patience", patience, *more, program=[sys.executable, "-c", UNHURRIED])
        for patience, more in (("1", []), ("0", ["--fail-open"]))
    )
    own_server.crash()

    assert closed.popen.wait(60) == 123
    assert "cannot be reached" in closed.output
    assert opened.popen.poll() is None
    opened.popen.terminate()
