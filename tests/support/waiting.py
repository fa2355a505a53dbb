import time
from concurrent.futures import ThreadPoolExecutor


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The deadline is generous: it only bounds a failing test."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if value := condition():
            return value
        time.sleep(0.05)
    raise AssertionError(f"{condition.__qualname__} was still false after {seconds} seconds")


def concurrently(function, items, threads=16):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
