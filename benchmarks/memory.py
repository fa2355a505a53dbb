"""A server's memory through a soak with ever-new run ids and 1,000 long polls open. Linux only.

python -m benchmarks.memory [MINUTES [CORES]]

On two cores, the worker has a decider.
"""

import os
import resource
import socket
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from benchmarks import load
from benchmarks.usage import Worker, megabytes
from tests.support import Server

LONG_POLLS = 1000
LIMIT_MB = 250


def hold_long_polls(fleet, stop):
    head = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {fleet.token}\r\n\r\n"
    version = fleet.status().version
    while not stop.is_set():
        with ExitStack() as stack:
            for number in range(LONG_POLLS):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", fleet.server.port)))
                connection.sendall(
                    f"GET /api/v1/status?agent=w{number}&version={version}&wait=60 {head}".encode()
                )
            stop.wait(25)


def main(minutes=10, cores=1):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * LONG_POLLS, hard), hard))
    usual, stop = os.sched_getaffinity(0), threading.Event()
    os.sched_setaffinity(0, sorted(usual)[-cores:])  # which the server inherits
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        os.sched_setaffinity(0, usual)
        fleet = server.fleet(text=load.POLICY)
        worker = Worker(server)
        idle = worker.megabytes()
        print(f"A worker under full load with {LONG_POLLS:,} long polls. Cores: {cores}. Idle: {idle:.0f} MB")
        threading.Thread(target=hold_long_polls, args=[fleet, stop], daemon=True).start()
        for minute in range(1, minutes + 1):
            rate, used = load.run(fleet, seconds=60).rate, worker.megabytes()
            print(f"  minute {minute:2}  {rate:6,.0f}/s  {used:4.0f} MB  {used / idle:.2f}x", flush=True)
        stop.set()
        peak = worker.megabytes("VmHWM")
        whole = peak + megabytes(server.process.popen.pid, "VmHWM")
    print(f"  Peak {peak:.0f} MB, {peak / LIMIT_MB:.0%} of {LIMIT_MB} MB; {whole:.0f} MB with its parent.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
