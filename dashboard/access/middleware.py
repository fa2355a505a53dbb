from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from breaker.store import disk


class LateUpdateMiddleware(MiddlewareMixin):
    """Keeps a refused live update from clearing the session cookie.

    A sign-in or a new password replaces that cookie. An update that set out with the old one and is answered
    afterwards would otherwise delete the new one.
    """

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.status_code == 401:
            request.COOKIES.pop(settings.SESSION_COOKIE_NAME, None)
        return response


class FullDiskMiddleware(MiddlewareMixin):
    """Lets people sign in while the disk is full, since they may have come to stop an agent."""

    def process_request(self, request: HttpRequest) -> None:
        if request.path_info.startswith("/accounts/"):
            disk.make_room(for_stop=False)
