from allauth.account import views as allauth
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy


@login_required
def account(request: HttpRequest) -> HttpResponse:
    return render(request, "access/account.html")


@login_required
def change_password(request: HttpRequest) -> HttpResponse:
    """Someone who only has single sign-on must not outlast it by giving themselves a password."""
    if not request.user.has_usable_password():  # type: ignore[union-attr]
        return redirect("account")
    response: HttpResponse = allauth.password_change(request)
    return response


choose_password = allauth.PasswordResetFromKeyView.as_view(success_url=reverse_lazy("account_login"))
