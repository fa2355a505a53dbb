"""Who may open a page or take an action, checked on the server."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import add_never_cache_headers

from breaker.engine.commands import Actor
from breaker.store.models import Role, Scope, User

View: TypeAlias = Callable[..., HttpResponseBase]


def requires(scope: Scope, *, post: Scope | None = None) -> Callable[[View], View]:
    """Let in only people whose role has `scope`, and `post` as well for a request that changes something."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _sign_in(request)
            check(request, scope)
            if post and request.method not in ("GET", "HEAD"):
                check(request, post)
            response = view(request, *args, **kwargs)
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def scopes_of(request: HttpRequest) -> frozenset[str]:
    user = getattr(request, "user", None)  # an error page may come before the middleware
    return user.scopes if isinstance(user, User) else frozenset()


def check(request: HttpRequest, scope: Scope) -> None:
    if scope not in scopes_of(request):
        least = next(role for role in Role if scope in role.scopes)
        raise PermissionDenied(f"This needs the role “{least.label}”. An administrator can give it to you.")


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor(request: HttpRequest) -> Actor:
    return Actor(signed_in(request).username, "session")


def _sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:  # a redirect would hand a live update the sign-in page
        return HttpResponse(status=401)
    if request.method != "POST":
        return redirect_to_login(request.get_full_path())
    # Whoever tapped Kill must not believe that it worked.
    messages.error(request, "You were signed out, so nothing was changed. Sign in, then do it again.")
    return redirect_to_login(request.headers.get("Referer", "/"))  # allauth follows none to another site
