"""Only the parts of allauth that Breaker uses are routed: there is no sign-up, and nothing sends mail."""

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from allauth.socialaccount.providers.openid_connect import views as openid
from django.urls import path, re_path

from dashboard.access import oidc, views

urlpatterns = [
    path("", views.account, name="mfa_index"),  # allauth's name for console:account
    path("login/", views.login, name="account_login"),
    path("login/code/", views.enter_code, name="mfa_authenticate"),
    path("logout/", account.logout, name="account_logout"),
    path("inactive/", account.account_inactive, name="account_inactive"),
    path("confirm/", account.reauthenticate, name="account_reauthenticate"),
    path("confirm/code/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("password/", views.change_password, name="account_change_password"),
    re_path(
        r"^password/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>[\w-]+)/$",
        views.choose_password,
        name="account_reset_password_from_key",
    ),
    path("totp/", totp.activate_totp, name="mfa_activate_totp"),
    path("totp/remove/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("recovery-codes/", recovery_codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("recovery-codes/new/", recovery_codes.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("sso/", oidc.at_public_address(openid.login), name="sso"),
    path(
        "<slug:provider_id>/callback/",
        oidc.at_public_address(openid.callback),
        name="openid_connect_callback",
    ),
]
