"""Every failure as `{"code", "detail", "field"}`."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import Error as DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response

from breaker.engine.errors import BreakerError, Invalid, NotFound, Unauthorized, Unavailable
from breaker.engine.parsing import body_too_large
from breaker.engine.wording import echo

logger = logging.getLogger(__name__)

View = Callable[[HttpRequest], HttpResponse]


class NotAllowed(BreakerError):
    status = 405
    code = "method_not_allowed"


def respond(exception: Exception, context: object = None) -> Response | None:
    """DRF's exception handler. None leaves a bug to Django, which logs it."""
    error = _translated(exception)
    if error is None:
        return None
    response = Response(error.body(), error.status)
    if isinstance(error, Unauthorized):
        response["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, Unavailable):
        response["Retry-After"] = "1"
    return response


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    error = NotFound(f"There is no route {echo(request.path)}. The routes are listed at /api/docs.")
    return JsonResponse(error.body(), status=error.status)


def read_only(view: View) -> View:
    """For a plain Django view under /api/: any method but GET and HEAD gets a JSON 405."""

    @csrf_exempt
    @wraps(view)
    def checked(request: HttpRequest) -> HttpResponse:
        if request.method in ("GET", "HEAD"):
            return view(request)
        error = NotAllowed(f"This route takes GET, not {echo(request.method)}.")
        return JsonResponse(error.body(), status=error.status, headers={"Allow": "GET, HEAD"})

    return checked


def _translated(exception: Exception) -> BreakerError | None:
    match exception:
        case BreakerError():
            return exception
        case ValidationError():
            return _first_problem(exception.detail)
        case Http404():
            return NotFound("There is no such record.")
        case RequestDataTooBig():
            return body_too_large()
        case SuspiciousOperation():
            return Invalid("The request is malformed.")
        case DatabaseError():
            logger.error("The database could not be used: %s", exception)
            return Unavailable("The database is not answering. Send the request again.")
    return None


def _first_problem(problems: Any, field: str | None = None) -> Invalid:
    if isinstance(problems, dict):
        name, inner = next(iter(problems.items()))
        return _first_problem(inner, field or (None if name == "non_field_errors" else name))
    if isinstance(problems, list):
        return _first_problem(problems[0], field)
    if problems.code == "required":
        return Invalid(f"{field} is required.", field=field)
    return Invalid(f"{field}: {problems}" if field else str(problems), field=field)
