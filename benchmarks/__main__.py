"""Runs the benchmarks that are named, or all of them, each in a process of its own."""

import shutil
import subprocess
import sys

BENCHMARKS = (
    "speed",
    "workers",
    "spend",
    "scale",
    "memory",
    "proxy",
    "kill_latency",
    "overload",
    "isolation",
    "fleets",
    "holds",
    "client_overhead",
    "console",
    "replay",
    "otlp",
    "monitoring",
    "upgrade",
)

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(BENCHMARKS)}.")
if not shutil.which("wrk"):
    sys.exit("The benchmarks need wrk: apt install wrk")
for name in sys.argv[1:] or BENCHMARKS:
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        sys.exit(f"The benchmark {name} failed.")
    print(flush=True)
