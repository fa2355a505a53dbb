"""Each release's own client, frozen as a wheel, works against this server."""

import subprocess
import sys
from pathlib import Path

from tests.client.helpers import environment, history
from tests.compatibility.frozen import FIRST, RELEASES, each
from tests.support import Process
from tests.support.agent import PRICES

RULES = (
    "name: money, signal: spend, limit: 100",
    "name: big-refund, signal: amounts.refund, limit: 500, window: action, effect: cap",
    "name: failing, signal: errors, per: run, limit: 1",
)
WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
AGENT = Path(__file__).with_name("old_agent.py")
BREAKER_RUN = "import sys; from breaker_client._supervisor import main; sys.exit(main())"


def with_client_of(release, fleet):
    [wheel] = release.glob("breaker_client-*.whl")
    return environment(fleet) | {"PYTHONPATH": str(wheel)}


@each(RELEASES)
def test_a_released_client_is_counted_capped_tripped_and_killed(release, server, tmp_path):
    fleet = server.fleet(*RULES, prices=PRICES)

    with Process(
        [sys.executable, AGENT, release], tmp_path / "log", env=with_client_of(release, fleet)
    ) as agent:
        agent.wait_until(lambda: fleet.list("actions", subject="run:long"))
        server.admin.kill(fleet)
        assert agent.popen.wait(60) == 0, agent.output

    assert agent.output.splitlines() == [
        "{'refunded': 17}",
        "Capped big-refund",
        "answered",
        "Rejected",
        "open failing",
        "killed None",
        "True 0",
    ]
    outcomes = [outcome for (outcome,) in history(fleet, None, "outcome") if outcome]
    assert outcomes == ["ok", "ok", "rejected", "error", "error", "cancelled"]
    assert fleet.used("money", "agent:billing") == 3


def test_a_client_that_knows_no_holds_acts_only_once_it_is_approved(server):
    fleet = server.fleet(WIRES)
    (program := server.folder / "wire").write_text("#!/bin/sh\necho sent")
    program.chmod(0o755)
    options = ["--agent", "payer", "--run", "payday"]

    def wire():
        command = [sys.executable, "-c", BREAKER_RUN, *options, "--", program]
        done = subprocess.run(command, env=with_client_of(FIRST, fleet), capture_output=True, text=True)
        return done.returncode, done.stdout

    assert wire() == (123, "")
    server.admin.deny(fleet.list("holds")[0]["id"]).expect(200)
    assert wire() == (123, "")
    options[3] = "next-payday"
    assert wire() == (123, "")
    server.admin.approve(fleet.list("holds", state="waiting")[0]["id"]).expect(200)
    assert wire() == (0, "sent\n")
