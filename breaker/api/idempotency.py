"""The Idempotency-Key header: a decision that is sent twice is made once."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Model
from drf_spectacular.utils import OpenApiParameter
from rest_framework.response import Response

from breaker.api.base import Endpoint
from breaker.engine import quantities
from breaker.engine.errors import Conflict
from breaker.store import locks
from breaker.store.models import StoredAnswer

HEADER = "Idempotency-Key"
REPLAYED = {"Idempotent-Replayed": "true"}

KEY = OpenApiParameter(
    HEADER,
    location=OpenApiParameter.HEADER,
    description="Any text. For a week, the same request under the same key gets the first answer again.",
)


class KeyReused(Conflict):
    code = "key_reused"


def has_key(view: Endpoint) -> bool:
    return bool(_key(view))


def once(
    view: Endpoint, decide: Callable[[], Response], still_holds: Callable[[Any], bool] = lambda answer: True
) -> Response:
    """Decide, or give the answer that this key already has. An error changes nothing, and is not stored."""
    if not has_key(view):
        return decide()
    with stored_answer(view) as stored:
        if stored.status and still_holds(stored.body):
            return Response(stored.body, stored.status, headers=REPLAYED)
        response = decide()
        stored.status, stored.body = response.status_code, response.data
        stored.save()
    return response


def stop_once(view: Endpoint, stop: Callable[[], Response], still_holds: Callable[[Any], bool]) -> Response:
    """Like `once`, but the stop is made even if its key was reused, or if it has been lifted since."""
    try:
        return once(view, stop, still_holds)
    except KeyReused:
        return stop()


@contextmanager
def stored_answer(view: Endpoint) -> Iterator[StoredAnswer]:
    """A transaction that holds the key's row: a repeat waits, and a decision commits with its answer."""
    meaning = [type(view).__name__, view.kwargs, view.body]
    request = _digest(json.dumps(meaning, sort_keys=True, default=_plain))
    with transaction.atomic():
        stored, _ = locks.outwait(
            lambda: StoredAnswer.objects.select_for_update().get_or_create(
                user=view.caller.user, key=_digest(_key(view)), defaults={"request": request}
            )
        )
        if stored.request != request:
            detail = f"Nothing was done: this {HEADER} was used for another request. Send a new key, or none."
            raise KeyReused(detail, field=HEADER)
        yield stored


def _key(view: Endpoint) -> str:
    return view.request.headers.get(HEADER, "").strip()


def _plain(value: Model | Decimal) -> object:
    return value.pk if isinstance(value, Model) else quantities.text(value)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
