"""Pages that say why a request was turned away, and what to do about it."""

import logging
import sys
from urllib.parse import urlsplit

from django import db
from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import REASON_NO_CSRF_COOKIE
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)

CODES = {400: "invalid", 403: "forbidden", 404: "not_found", 413: "too_large", 429: "too_many_requests"}
CODES |= {500: "server_error", 503: "unavailable"}
KILL_COMMAND = "breaker kill"


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        host = request.META.get("HTTP_HOST", "")[:200]
        scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else "http"
        detail = (
            f'This request was addressed to "{host}", which is not the host of BREAKER_URL. Set that to the '
            "address that people type and restart Breaker, or add other names to BREAKER_ALLOWED_HOSTS."
        )
        return _bare(
            request, 400, "Breaker does not know this address", detail, _setting(f"{scheme}://{host}")
        )
    if isinstance(exception, RequestDataTooBig):
        return _bare(request, 413, "That is too much to send", "A request may hold up to 4 MiB.")
    return _bare(
        request, 400, "Breaker could not read that request", "Go back, reload the page and try again."
    )


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    origin = request.headers.get("Origin", "")[:200]
    if reason.startswith("Origin checking failed"):
        detail = (
            f"The form came from {origin}, but BREAKER_URL is {settings.BREAKER_URL}. Nothing was changed. "
            "If your address bar shows the first, correct BREAKER_URL and restart Breaker. "
            "If not, another site tried to act in your name."
        )
        # Suggest only an address that also serves this page: a hostile form has an origin too.
        served = (request.headers.get("X-Forwarded-Host"), request.META.get("HTTP_HOST"))
        is_ours = (
            request.headers.get("Sec-Fetch-Site") == "same-origin" or origin.partition("://")[2] in served
        )
        return _bare(request, 403, "The form came from another address", detail, is_ours and _setting(origin))
    if reason == REASON_NO_CSRF_COOKIE and settings.CSRF_COOKIE_SECURE and origin.startswith("http:"):
        detail = f"BREAKER_URL is {settings.BREAKER_URL}, so its cookies need HTTPS. Open Breaker there."
        return _bare(request, 403, "This address does not use HTTPS", detail)
    detail = "Nothing was changed. Go back, reload the page and send it again. Breaker needs cookies."
    return _bare(request, 403, "That form has expired", detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _framed(request, 403, "You may not do that", str(exception) or "Ask an administrator for access.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _framed(
        request, 404, "There is nothing here", "The address is mistyped, or what it named is gone."
    )


def too_many_requests(request: HttpRequest) -> HttpResponse:
    return _framed(request, 429, "Too many attempts", "Wait a minute, then try again.")


def unanswered(request: HttpRequest) -> HttpResponse:
    detail = "It was not sent a second time. Open the page again, and check whether it took effect."
    return _bare(request, 503, "That form was already sent, and has no answer yet", detail)


def server_error(request: HttpRequest) -> HttpResponse:
    if _is_outage(sys.exception()):
        return _unavailable(request)
    detail = (
        "The cause is in the server's log. To stop every agent without the console, run this on the server:"
    )
    return _bare(request, 500, "Something went wrong in Breaker", detail, KILL_COMMAND)


class OutageMiddleware(MiddlewareMixin):
    """Open pages ask again every few seconds, so an outage logs one line a request, not a traceback."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not _is_outage(exception):
            return None
        logger.error("The database is unavailable: %s", exception)
        return _unavailable(request)


def _is_outage(error: BaseException | None) -> bool:
    return isinstance(error, db.OperationalError | db.InterfaceError) or type(error) is db.DatabaseError


def _unavailable(request: HttpRequest) -> HttpResponse:
    detail = (
        "Until it is back, agents that ask are refused, and whatever was stopped stays stopped. "
        "If you were sending a decision, check afterwards whether it was recorded."
    )
    response = _bare(request, 503, "Breaker cannot reach its database", detail)
    response["Retry-After"] = "5"
    return response


def _setting(url: str) -> str:
    """The line to copy, unless the address holds something that a shell would act on."""
    try:
        is_plain = all(each.isalnum() or each in ":/.-_[]" for each in url) and urlsplit(url).hostname
    except ValueError:
        return ""
    return f"BREAKER_URL={url}" if is_plain else ""


def _framed(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    """With the navigation and the kill switch, for those who are signed in."""
    if _wants_json(request) or not (hasattr(request, "user") and request.user.is_authenticated):
        return _bare(request, status, title, detail)
    context = {"title": title, "detail": detail}
    return HttpResponse(render_to_string("access/refused.html", context, request), status=status)


def _bare(
    request: HttpRequest, status: int, title: str, detail: str, command: str | bool = ""
) -> HttpResponse:
    """Rendered without the request, so it needs neither a database nor a valid host."""
    if _wants_json(request):
        return JsonResponse(
            {"code": CODES[status], "detail": f"{title}. {detail}", "field": None}, status=status
        )
    context = {"status": status, "title": title, "detail": detail, "command": command}
    return HttpResponse(render_to_string("access/error.html", context), status=status)


def _wants_json(request: HttpRequest) -> bool:
    return request.path.startswith("/api/v1/")
