"""Runs the ASGI application under granian."""

import errno
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connections
from django.urls import get_resolver
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server import MPServer

from breaker.cli import CommandError, presence

WANTED_OPEN_FILES = 65_536
SPARE_OPEN_FILES = 256
# A worker that is told to stop waits for its long polls. Whatever was answered is on disk, so it is killed.
STOP_SECONDS = 2


def find_address(host: str, port: int) -> tuple[str, int]:
    """The IP address and port to listen on, once it is known that nothing else does.

    granian sets SO_REUSEPORT: left alone, it would silently share a port with another Breaker.
    """
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4 first
        with socket.create_server(address[:2], family=family) as listener:
            return listener.getsockname()[:2]  # type: ignore[no-any-return]
    except UnicodeError as error:
        raise CommandError(f"Cannot listen on {host!r}: it is not a host name.") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use on {host}. Choose another with --port.") from error
        raise CommandError(f"Cannot listen on {host!r}, port {port}: {error.strerror}.") from error


def reachable(address: str) -> str:
    """Where this machine can connect to a server that listens on `address`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)  # noqa: S104


class WebServer(MPServer):
    def __init__(self, address: str, port: int, workers: int, on_listening: Callable[[], None]) -> None:
        super().__init__(
            "breaker.asgi:application",
            address=address,
            port=port,
            interface=Interfaces.ASGI,
            workers=workers,
            websockets=False,
            backlog=4096,
            # This counts connections, and each agent's long poll is one. The gate bounds the real work.
            backpressure=_raise_open_files_limit() - SPARE_OPEN_FILES,
            respawn_failed_workers=True,
            workers_kill_timeout=STOP_SECONDS,
            log_level=LogLevels.error,
            log_dictconfig=dict(settings.LOGGING, loggers=dict(settings.LOGGING["loggers"])),  # type: ignore[call-overload]
        )
        self.on_listening = on_listening

    def run(self) -> None:
        """Serve until SIGINT or SIGTERM."""
        # Loaded before the fork, the code is shared by all workers. A database connection must not be.
        _application()
        connections.close_all()
        self.serve(
            target_loader=partial(_start_worker, has_cores_for_deciders(self.workers)), wrap_loader=False
        )

    def startup(self, spawn_target: Any, target_loader: Any) -> None:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        super().startup(spawn_target, target_loader)  # type: ignore[no-untyped-call]
        # granian would reload, and so outlive the terminal that started it.
        signal.signal(signal.SIGHUP, signal.SIG_IGN if under_nohup else self.signal_handler_interrupt)
        while not self._is_listening() and not self.main_loop_interrupt.wait(0.02):
            pass
        self.on_listening()

    def _is_listening(self) -> bool:
        try:
            socket.create_connection((reachable(self.bind_addr), self.bind_port), timeout=1).close()
        except OSError:
            return False
        return True


def _application() -> Any:
    from breaker.asgi import application

    get_resolver().url_patterns  # noqa: B018 (imports every view now, not during someone's first request)
    return application


def has_cores_for_deciders(workers: int) -> bool:
    """A decider without a core of its own would only cost memory. Only Linux can fork one safely."""
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) >= 2 * workers


def _start_worker(with_decider: bool) -> Any:
    from breaker.asgi import gate

    application = _application()
    if with_decider:
        gate.services.decider.fork()
    threading.Thread(target=_exit_with_parent, name="parent-watch", daemon=True).start()
    presence.stay_connected()
    return application


def _exit_with_parent() -> None:
    """If the main process is killed, its workers must not linger and hold the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _raise_open_files_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet may refuse more than 10,240.
    for wanted in (WANTED_OPEN_FILES, 10_240):
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return max(allowed, 2 * SPARE_OPEN_FILES)
    return max(soft, 2 * SPARE_OPEN_FILES)
