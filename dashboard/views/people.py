"""Users and their roles. People choose their own passwords, through a link that works once."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Case, Exists, OuterRef, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from breaker.store.accounts import tokens, users
from breaker.store.models import Role, Scope, User
from breaker.store.models.users import NO_ROLE
from dashboard.access.password_links import link_for
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.settings import NewPersonForm, PersonForm
from dashboard.paging import page_of
from dashboard.scopes import actor, requires
from dashboard.sorting import Column, never_earliest, order_of
from dashboard.views.tokens import tokens_page

_ROLE_RANK = Case(
    When(is_active=False, then=-2),
    *(When(role=role, then=rank) for rank, role in enumerate(Role.values)),
    default=-1,
)
COLUMNS = {
    "name": Column("Name", "username"),
    "role": Column("Role", _ROLE_RANK),
    "totp": Column("Authenticator", "has_totp"),
    "signed_in": Column("Last signed in", never_earliest("last_login"), is_number=True),
}


@requires(Scope.ADMIN, installation=True)
def people(request: HttpRequest) -> HttpResponse:
    form = NewPersonForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            given = form.cleaned_data
            user = users.create(given["username"], given["role"], None, actor(request), given["email"])
            return _show_link(request, user)
    page = page_of(request, _everyone().order_by("-is_active", "username"), order=order_of(request, COLUMNS))
    return render_form(request, "dashboard/people.html", form, page=page)


@requires(Scope.ADMIN, installation=True)
def person(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(_everyone(), id=user_id)
    form = PersonForm(posted(request), user)
    if form.is_valid():
        with refusals_shown_on(form):
            users.change(user, actor(request), **form.changes)
            messages.success(request, f"Saved {user.username}.")
            if form.changes.get("active") is False or form.changes.get("role") == NO_ROLE:
                for text in tokens.warnings_on_leaving(user):
                    messages.warning(request, text)
            stepped_down = user == request.user and Scope.ADMIN not in user.scopes
            return redirect("console:settings" if stepped_down else "console:people")
    page = tokens_page(request, user.tokens.all())
    made = tokens_page(request, tokens.made_by(user), "made")
    return render_form(request, "dashboard/person.html", form, person=user, page=page, made=made)


@requires(Scope.ADMIN, installation=True)
@require_POST
def reset(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _someone_else(request, user_id)
    users.reset_sign_in(user, actor(request))
    if not user.is_active:
        messages.warning(request, f"The password is gone. {user.username} gets no link while deactivated.")
        return redirect("console:person", user.id)
    return _show_link(request, user)


@requires(Scope.ADMIN, installation=True)
@require_POST
def remove_totp(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _someone_else(request, user_id)
    users.remove_second_factor(user, actor(request))
    messages.success(request, f"{user.username} can now sign in without a code.")
    return redirect("console:person", user.id)


def _everyone() -> QuerySet[User]:
    has_totp = Exists(Authenticator.objects.filter(user=OuterRef("pk")))
    return User.objects.annotate(has_totp=has_totp).prefetch_related("memberships__fleet")


def _someone_else(request: HttpRequest, user_id: int) -> User:
    """An administrator's own account page asks for the password first. This must not be a way around it."""
    user = get_object_or_404(User, id=user_id)
    if user == request.user:
        raise PermissionDenied("Change your own password and authenticator on your account page.")
    return user


def _show_link(request: HttpRequest, user: User) -> HttpResponse:
    context = {"person": user, "link": link_for(user), "provider": settings.BREAKER_OIDC_NAME}
    return render(request, "dashboard/password_link.html", context)
