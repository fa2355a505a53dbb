"""Makes Python switch threads often while one of them may compute for long.

A thread needs the GIL back after each query and socket call. Beside a busy thread, it waits 5 ms each time by
default, which adds up to seconds. Switching often at all times would cost the gate some of its rate.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SWITCH_SECONDS = 0.0002

_USUAL_SWITCH_SECONDS = sys.getswitchinterval()
_lock = threading.Lock()
_users = 0


@contextmanager
def switching_often() -> Iterator[None]:
    _count_users(1)
    try:
        yield
    finally:
        _count_users(-1)


def _count_users(added: int) -> None:
    global _users  # noqa: PLW0603
    with _lock:
        _users += added
        sys.setswitchinterval(SWITCH_SECONDS if _users else _USUAL_SWITCH_SECONDS)
