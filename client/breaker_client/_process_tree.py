"""Starts a command, and ends it with everything that it has started."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

KILL_SECONDS = 5
_POLL_SECONDS = 0.02
_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    """On Linux, the command and all its descendants. Elsewhere, the command's process group.

    It collects the exit status of every child of this process, so a process can have only one.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        if sys.platform == "linux":
            _adopt_orphans()
        # A shell can leave us children that are not the command's, such as the `tee` of `> >(tee log)`.
        self._inherited = {pid for pid, _group in _children_by_parent()[os.getpid()]}
        self._process = subprocess.Popen(command, env=environment, start_new_session=True)

    def poll(self) -> int | None:
        """The command's return code, if it has ended. Also reaps the orphans that have."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self._inherited.discard(ended[0])
                if ended[0] == self._process.pid and self._process.returncode is None:
                    self._process.returncode = os.waitstatus_to_exitcode(ended[1])
        return self._process.returncode

    def end(self, first: signal.Signals, grace_seconds: float) -> bool:
        """Send `first`, and SIGKILL after the grace. False if something survived, as under `sudo`."""
        if not self._send(first):
            return True
        # SIGKILL is repeated, because a process can fork between being listed and being killed.
        for number, seconds in ((0, grace_seconds), (signal.SIGKILL, KILL_SECONDS)):
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                if not self._send(number):
                    return True
                time.sleep(_POLL_SECONDS)
        return False

    def _send(self, number: int) -> bool:
        """Signal each process once. False if none is left."""
        running = self.poll() is None
        descendants = self._descendants()
        for pid, group in descendants:
            if group != self._process.pid:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            return running or bool(descendants)
        return True

    def _descendants(self) -> list[tuple[int, int]]:
        children = _children_by_parent()
        found = [child for child in children[os.getpid()] if child[0] not in self._inherited]
        for pid, _group in found:
            found.extend(children.pop(pid, ()))
        return found


def _adopt_orphans() -> None:
    """Make Linux hand orphaned descendants to this process instead of init, so that they can be found."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), "Cannot become the reaper of the command's orphans")


def _children_by_parent() -> defaultdict[int, list[tuple[int, int]]]:
    """The id and process group of each process's children. Empty where there is no /proc."""
    children = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):  # It has just ended.
            # The program's name comes before these fields, in brackets, and may hold anything.
            _state, parent, group = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:3]
            children[int(parent)].append((int(folder.name), int(group)))
    return children
