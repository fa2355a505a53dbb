"""Memory and pace of `breaker replay` as a file grows: python -m benchmarks.replay [LINES]"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SMALL = 50_000


def measure(lines: int) -> tuple[float, float]:
    """Peak memory in MiB and processor seconds, for runs of ten steps by a thousand agents."""
    with tempfile.NamedTemporaryFile("w") as file:
        for n in range(lines):
            who = {"agent": f"a{n // 10 % 1000}", "run": f"r{n // 10}", "action": f"tool{n % 7}"}
            what = {
                "id": f"i{n}",
                "at": 1_772_000_000 + n / 2,
                "args": {"row": n},
                "result": f"row {n} found",
            }
            print(json.dumps(who | what), file=file)
        file.flush()
        command = [str(Path(sys.executable).with_name("breaker")), "replay", file.name, "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            answer = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    if answer["total"]["actions"] != lines:
        raise SystemExit(f"Replayed {answer['total']['actions']} of {lines} lines.")
    return usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime


def main(lines: int = 4 * SMALL) -> None:
    (small_memory, small_seconds), (memory, seconds) = measure(SMALL), measure(lines)
    print(f"{SMALL:>9,} lines: {small_memory:.0f} MiB, {SMALL / small_seconds:,.0f} lines a second")
    print(f"{lines:>9,} lines: {memory:.0f} MiB, {lines / seconds:,.0f} lines a second")
    print(f"{lines / SMALL:.0f} times the lines took {memory / small_memory:.2f} times the memory.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
