"""Where a worker's decisions are made: on its own threads, or in a child process."""

import logging
import os
import signal
import socket
import threading
from multiprocessing import parent_process
from multiprocessing.connection import wait
from multiprocessing.context import ForkProcess

from breaker.gate import remote
from breaker.gate.database import DatabaseThread, Runner

logger = logging.getLogger(__name__)


class Decider:
    """Three threads that share the caches of rows and policies."""

    def __init__(self) -> None:
        self.commits: Runner = DatabaseThread("gate-committer")
        self.lock_waits: Runner = DatabaseThread("gate-lock-waiter")
        self.token_reads: Runner = DatabaseThread("gate-tokens")

    def fork(self) -> None:
        """Move the threads to a child process, so that deciding and HTTP each have a core.

        Call it before this process has a thread or a database connection. If either process dies, so does
        the other.
        """
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        process = _Process(target=_serve, args=[theirs], name="breaker-decider", daemon=True)
        process.start()
        for channel in theirs:
            channel.close()
        self.commits, self.lock_waits, self.token_reads = map(remote.RemoteThread, ours)
        threading.Thread(target=process.watch, name="decider-watch", daemon=True).start()


class _Process(ForkProcess):
    _is_stopping = False

    def terminate(self) -> None:
        """`multiprocessing` calls this when the worker exits. Whatever was answered is on disk."""
        self._is_stopping = True
        self.kill()

    def watch(self) -> None:
        wait([self.sentinel])
        if not self._is_stopping:
            logger.error("The decider has ended, so its worker ends too")
            os._exit(1)


def _serve(channels: tuple[socket.socket, ...]) -> None:
    # A terminal or a service manager signals every process, and the worker still has requests to finish.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    for channel in channels:
        threading.Thread(target=_serve_or_exit, args=[channel], name="decider", daemon=True).start()
    if worker := parent_process():
        worker.join()
    os._exit(0)


def _serve_or_exit(channel: socket.socket) -> None:
    try:
        remote.serve(channel)
    except Exception:
        logger.exception("The decider failed")
    os._exit(1)
