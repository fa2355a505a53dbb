"""What `serve --demo` adds: data that is thrown away, and simulated agents."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

# The demo keeps only how it is reached and how it logs. It must never touch real data.
KEPT = ("BREAKER_URL", "BREAKER_ALLOWED_HOSTS", "BREAKER_LOG_")


@contextmanager
def throwaway_home() -> Iterator[None]:
    for name in list(os.environ):
        if name.startswith("BREAKER_") and not name.startswith(KEPT):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="breaker-demo-", ignore_cleanup_errors=True) as home:
        os.environ["BREAKER_HOME"] = home
        yield


@contextmanager
def agents(url: str) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-m", "breaker.demo", url], stdin=subprocess.DEVNULL) as child:
        try:
            yield
        finally:
            child.kill()
