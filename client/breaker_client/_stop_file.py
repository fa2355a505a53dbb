"""How `breaker-hook` tells the `breaker-run` around it that it has stopped the agent.

The stop may be on a tool or a target, which the supervisor does not watch, and Claude Code exits with 0.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from breaker_client._errors import Stopped, from_answer

VARIABLE = "BREAKER_STOP_FILE"


def record(stop: Stopped) -> None:
    if path := os.environ.get(VARIABLE):
        fields = {"reason": stop.reason, "detail": stop.detail, "subject": stop.subject, "url": stop.url}
        # The hook must still answer if a sandbox hides the file.
        with contextlib.suppress(OSError), Path(path).open("a", encoding="utf-8") as file:
            file.write(json.dumps(fields) + "\n")


def latest(path: Path) -> Stopped | None:
    try:
        fields: Mapping[str, Any] = json.loads(path.read_text(encoding="utf-8").splitlines()[-1])
    except (OSError, IndexError, ValueError):
        return None
    return from_answer(Stopped, fields)
