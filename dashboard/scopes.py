"""Checks each request's permissions, as `store.accounts.access` defines them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import add_never_cache_headers

from breaker.engine.commands import Actor
from breaker.engine.errors import Forbidden, NotFound
from breaker.store.accounts.access import Access, Row
from breaker.store.models import Fleet, Scope, User

View: TypeAlias = Callable[..., HttpResponseBase]


class Guard:
    """What one request needs, and the fleet that its page is about."""

    def __init__(self, user: User) -> None:
        self.access = Access(user)
        self.scope = Scope.READ
        self.fleet_id: int | None = None

    def enter(self, fleet: Fleet | int | None) -> None:
        """Make this the page's fleet, if they have the page's scope in it."""
        self.access.require(self.scope, fleet)
        self.fleet_id = fleet.id if isinstance(fleet, Fleet) else fleet

    @property
    def scopes(self) -> frozenset[str]:
        """In the page's fleet. On a page about several, in any of them."""
        return self.access.scopes_in(self.fleet_id) if self.fleet_id else self.access.scopes_anywhere


def requires(
    scope: Scope, *, post: Scope | None = None, installation: bool = False
) -> Callable[[View], View]:
    """A page needs `scope`, or `post` for a request that changes something.

    `with_fleet` and `find` check that in the fleet that the page is about, so a view must get its subject
    from one of them. With `installation`, it is checked here, in the whole installation.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _sign_in(request)
            guard = guard_of(request)
            guard.scope = post if post and request.method not in ("GET", "HEAD") else scope
            try:
                if not guard.access.sees_every_fleet and (name := named_fleet(request)):
                    guard.access.fleet(name)
                if installation:
                    guard.enter(None)
                elif guard.access.sees_every_fleet or not kwargs:  # others get 404 before 403
                    guard.access.require_anywhere(guard.scope)
                response = view(request, *args, **kwargs)
            except NotFound as error:
                raise Http404(error.detail) from None
            except Forbidden as error:
                raise PermissionDenied(error.detail) from None
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def named_fleet(request: HttpRequest) -> str:
    return request.GET.get("fleet", "").strip().lower()


def guard_of(request: HttpRequest) -> Guard:
    guard: Guard = vars(request).setdefault("_guard", Guard(signed_in(request)))
    return guard


def access_of(request: HttpRequest) -> Access:
    return guard_of(request).access


def find(request: HttpRequest, rows: QuerySet[Row], key: str | int) -> Row:
    """The row that a page is about. Its fleet becomes the page's."""
    guard = guard_of(request)
    row = guard.access.find(rows, guard.scope, "page", key)
    guard.enter(row.fleet_id)  # type: ignore[attr-defined]
    return row


def check(request: HttpRequest, scope: Scope) -> None:
    """Require one more scope in the page's fleet. On a page with none, in the whole installation."""
    guard = guard_of(request)
    guard.access.require(scope, guard.fleet_id)


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor(request: HttpRequest) -> Actor:
    return access_of(request).actor


def _sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:  # a redirect would hand a live update the sign-in page
        return HttpResponse(status=401)
    if request.method != "POST":
        return redirect_to_login(request.get_full_path())
    # Whoever tapped Kill must not believe that it worked.
    messages.error(request, "You were signed out, so nothing was changed. Sign in, then do it again.")
    return redirect_to_login(request.headers.get("Referer", "/"))  # allauth follows none to another site
