"""The memory and processor time of a server's processes. Linux only."""

import os
import re
from pathlib import Path

from tests.support.processes import children_of


def megabytes(pid, field="VmRSS", file="status"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1]) / 1024


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Worker:
    """A server's only worker, together with its decider if it has one."""

    def __init__(self, server):
        self.pid = max(server.process.children(), key=megabytes)
        self.deciders = children_of(self.pid)

    def cpu_seconds(self):
        return sum(map(cpu_seconds, [self.pid, *self.deciders]))

    def megabytes(self, field="VmRSS"):
        """The decider adds the pages that it does not share. The field "VmHWM" gives the worker's peak."""
        own = sum(megabytes(pid, "Private_Dirty", "smaps_rollup") for pid in self.deciders)
        return megabytes(self.pid, field) + own

    def forget_peak(self):
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
