"""Keeps room for a kill on SQLite's disk, in a file that is shortened when the disk is full.

Agents are refused from shortly before that, and until the file is whole again, so they never use the room.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from breaker.engine.errors import Unavailable

MIB = 1024 * 1024
RESERVE_BYTES = 8 * MIB
SPARE_BYTES = 2 * MIB  # with less than this free beside a whole reserve, the disk counts as full
STEP_BYTES = MIB // 2  # enough for a few stops; not all at once, since whatever filled the disk may go on
CHECK_SECONDS = 0.1

_had_room_at = -float("inf")


def require_room() -> None:
    """Raises while the disk is full. It looks a few times a second at most, since every commit calls it."""
    global _had_room_at  # noqa: PLW0603
    if time.monotonic() - _had_room_at >= CHECK_SECONDS:
        if not keep_reserve():
            raise Unavailable("The server's disk is full, so the answer is no. Free some space on it.")
        _had_room_at = time.monotonic()


def has_room() -> bool:
    """Whether a whole reserve fits, with some to spare."""
    if (reserve := _reserve()) is None:
        return True
    return shutil.disk_usage(reserve.parent).free + _size_of(reserve) >= RESERVE_BYTES + SPARE_BYTES


def keep_reserve() -> bool:
    """Make the reserve whole. False if the disk has no room."""
    if not has_room():
        return False
    if (reserve := _reserve()) and (size := _size_of(reserve)) < RESERVE_BYTES:
        try:
            reserve.touch(0o600)
            with reserve.open("r+b") as file:
                file.seek(size)
                file.write(os.urandom(RESERVE_BYTES - size))  # a disk that compresses would shrink zeros
        except OSError:
            return False
    return True


def make_room(*, for_stop: bool) -> None:
    """Call it before a write that must succeed on a full disk. Half of the reserve is for stops alone."""
    if (reserve := _reserve()) is None:
        return
    kept = 0 if for_stop else RESERVE_BYTES // 2
    with suppress(OSError):  # the write may still succeed
        if shutil.disk_usage(reserve.parent).free < STEP_BYTES and (size := _size_of(reserve)) > kept:
            os.truncate(reserve, max(size - STEP_BYTES, kept))


def _reserve() -> Path | None:
    """None on PostgreSQL, whose disk is out of reach."""
    database = settings.DATABASES["default"]
    return Path(f"{database['NAME']}-reserve") if database["ENGINE"] == "breaker.store.sqlite" else None


def _size_of(reserve: Path) -> int:
    try:
        return reserve.stat().st_size
    except FileNotFoundError:
        return 0
