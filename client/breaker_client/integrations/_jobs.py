"""Books work that outlasts its request, such as a background response, when its result is fetched."""

import os
import threading
from collections.abc import Mapping
from typing import Any

from breaker_client._client import Breaker
from breaker_client._content import pack
from breaker_client.integrations._answers import Answer
from breaker_client.integrations._model_calls import ModelCall, fields_of

MAX_JOBS = 10_000
MAX_METADATA_KEYS = 16
PERMIT_KEY = "breaker_permit"

# By the provider's id. One that is forgotten here is still found by its metadata.
_running: dict[str, ModelCall] = {}
_lock = threading.RLock()


def with_permit(body: Mapping[str, Any], call: ModelCall) -> Mapping[str, Any]:
    """The request with the permit's id in its metadata, for another process that fetches the result."""
    metadata = body.get("metadata") or {}
    if len(metadata) >= MAX_METADATA_KEYS:
        return body
    return {**body, "metadata": {**metadata, PERMIT_KEY: call.id}}


def keep_open(job_id: str, call: ModelCall) -> None:
    with _lock:
        _running[job_id] = call
        if len(_running) > MAX_JOBS:
            del _running[next(iter(_running))]


def settle(breaker: Breaker, answer: Answer) -> None:
    """Report the job that `answer` shows to have ended. The server counts a permit's first report."""
    if not (answer.job_id and answer.job_ended):
        return
    call = _running.pop(answer.job_id, None)
    if not (permit_id := call.id if call else fields_of(answer.job_metadata, PERMIT_KEY)[0]):
        return
    usage = answer.usage(call and call.estimate["model"])
    failed = answer.job_status in ("failed", "expired")
    error = (answer.error or f"The job has {answer.job_status}.") if failed else None
    if call and call._pid == os.getpid():
        call.usage, call.error = usage, error
        call.finish()
    else:
        error = pack(error, digest_only=breaker._digests_only)
        report = {"id": permit_id, "outcome": "error" if failed else "ok", "usage": usage, "error": error}
        breaker._connection.outbox.put(report)
