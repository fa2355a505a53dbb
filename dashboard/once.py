"""Makes every form act once. The same form, sent again from the same page, gets the first answer again.

Django masks the CSRF token afresh for each page that it renders, so no form needs a field of its own.
"""

import asyncio
import json
import time
from contextlib import suppress
from functools import partial

from django import db
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.urls import Resolver404, resolve
from django.utils.deprecation import MiddlewareMixin

from breaker.store import encryption
from dashboard.access import errors

KEPT_SECONDS = 600
PATIENCE_SECONDS = 60
POLL_SECONDS = 0.05
# These views are safe to repeat. A second stop must never wait, and must act again if the first was lifted.
STOPS = frozenset({"console:kills", "console:pause", "console:hold"})

_UNANSWERED = ""


class Submission:
    """One browser's sending of one form. Its answer is kept in the cache that all servers share.

    An answer may hold a new secret, so it is encrypted under the request itself, which is stored nowhere.
    """

    def __init__(self, request: HttpRequest, cookies: dict[str, str]) -> None:
        browser = [
            cookies.get(name, "") for name in (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)
        ]
        self.identity = json.dumps([browser, request.get_full_path(), sorted(request.POST.lists())])
        self.key = f"form:{encryption.fingerprint(self.identity)}"

    def claim(self) -> HttpResponse | None:
        """None for the one request that may act. Any other waits for that one's answer."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            kept = cache.get(self.key)
            if kept is None and cache.add(self.key, _UNANSWERED, KEPT_SECONDS):
                return None
            if kept:
                return _unpack(encryption.decrypt(kept, self.identity))
            time.sleep(POLL_SECONDS)
        raise TimeoutError

    def keep(self, response: HttpResponse) -> None:
        cache.set(self.key, encryption.encrypt(_pack(response), self.identity), KEPT_SECONDS)

    def release(self) -> None:
        cache.delete(self.key)


class OnceMiddleware(MiddlewareMixin):
    """It stands outside the session's and the messages' middleware, to keep their cookies with the answer.

    A database that fails is left for the view to report, since signing in may be the way to a kill.
    """

    async def __acall__(self, request: HttpRequest) -> HttpResponseBase:
        """A second tap closes the first one's connection, at which Django would drop it halfway."""
        if request.method != "POST":
            return await super().__acall__(request)
        answering = asyncio.ensure_future(super().__acall__(request))
        try:
            return await asyncio.shield(answering)
        finally:
            await asyncio.wait([answering])

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if not _acts_once(request):
            return None
        submission = Submission(request, request.COOKIES)
        with suppress(db.Error):
            try:
                if answer := submission.claim():
                    return answer
            except TimeoutError:
                return errors.unanswered(request)
            vars(request)["_submission"] = submission
        return None

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if not (submission := vars(request).get("_submission")):
            return response
        with suppress(db.Error):
            if not isinstance(response, HttpResponse) or not _may_have_acted(request, response):
                submission.release()
                return response
            submission.keep(response)
            # Signing in replaces the cookies, and a second tap may come with the new ones.
            cookies = request.COOKIES | {name: one.value for name, one in response.cookies.items()}
            if (later := Submission(request, cookies)).key != submission.key:
                later.keep(response)
        return response


def _acts_once(request: HttpRequest) -> bool:
    """The API has its own Idempotency-Key, and what htmx posts only reads."""
    if request.method != "POST" or "HX-Request" in request.headers:
        return False
    try:
        route = resolve(request.path_info)
    except Resolver404:
        return False
    if route.view_name in STOPS or getattr(route.func, "csrf_exempt", False):
        return False
    # A script may send the cookie's own value, which is shorter and names no page.
    return bool(len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH)


def _may_have_acted(request: HttpRequest, response: HttpResponse) -> bool:
    return response.status_code < 400 and (request.session.modified or request.user.is_authenticated)


def _pack(response: HttpResponse) -> str:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return json.dumps([response.text, response.status_code, dict(response.headers), cookies])


def _unpack(packed: str) -> HttpResponse:
    text, status, headers, cookies = json.loads(packed)
    kind = partial(HttpResponseRedirect, headers["Location"]) if "Location" in headers else HttpResponse
    response = kind(content=text, status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response
