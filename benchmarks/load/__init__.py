"""Load from wrk, against Breaker or its peer."""

import os
import re
import statistics
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support import Process, free_port
from tests.support.processes import is_listening

HERE = Path(__file__).parent
POLICY = (HERE / "policy.yaml").read_text()
ROUNDS, SECONDS = 5, 4
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}


class Result(NamedTuple):
    rate: float  # requests a second
    median_ms: float
    p99_ms: float


def start(url, token, script="agents", connections=64, seconds=SECONDS, extra=()):
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "20s", "--latency"]
    command = ["wrk", *options, "-s", HERE / f"{script}.lua", url, "--", token, uuid.uuid4().hex[:8]]
    return subprocess.Popen([*command, *extra], stdout=subprocess.PIPE, text=True)


def finish(wrk):
    """A refusal is cheaper than a permit, so a round with any is no measurement."""
    output = wrk.communicate()[0]
    if wrk.returncode or "Non-2xx" in output or "Socket errors" in output:
        raise SystemExit(f"Some requests failed:\n{output}")
    latency = {
        share: float(number) * MILLISECONDS[unit]
        for share, number, unit in re.findall(r"^ +(\d\d)% +([\d.]+)(\w+)", output, re.MULTILINE)
    }
    return Result(float(re.search(r"Requests/sec: +([\d.]+)", output)[1]), latency["50"], latency["99"])


def run(fleet, **options):
    return finish(start(fleet.server.url, fleet.token, **options))


def in_turns(contenders):
    """The median result of each, by name. They take turns, so that a slow minute slows them all."""
    rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(ROUNDS)]
    columns = {name: zip(*(one[name] for one in rounds), strict=True) for name in contenders}
    return {name: Result(*map(statistics.median, values)) for name, values in columns.items()}


@contextmanager
def peer(environment, folder):
    """Serves onedoor from a virtual environment of its own, and gives a function that measures it."""
    port = free_port()
    settings = {"DECIDE_KEYS": "bench", "ADMIN_KEYS": uuid.uuid4().hex, "DB": "peer.db"}
    settings["POLICIES"] = str(HERE / "peer.yaml")
    command = [Path(environment, "bin/uvicorn").resolve(), "--factory", "onedoor.service.app:create_app"]
    command += ["--host", "127.0.0.1", "--port", port, "--no-access-log"]
    variables = os.environ | {f"ONEDOOR_{name}": value for name, value in settings.items()}
    with Process(command, folder / "peer.log", env=variables, cwd=folder) as process:
        process.wait_until(lambda: is_listening(port))
        yield lambda: finish(start(f"http://127.0.0.1:{port}/v1/decide", "bench", "peer"))
