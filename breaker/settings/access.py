"""Who gets into the console, and what its pages may load."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from breaker import environment
from breaker.settings.base import BREAKER_URL

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
CSRF_FAILURE_VIEW = "dashboard.access.errors.csrf_failure"
# Long, because nobody should have to find a password before they can stop an agent.
SESSION_COOKIE_AGE = environment.number("BREAKER_SESSION_DAYS", 30, minimum=1, maximum=365) * 86_400
PASSWORD_RESET_TIMEOUT = 3 * 86_400

# Breaker does not speak TLS, so an https address means that a proxy is in front.
BREAKER_PROXIES = environment.number("BREAKER_PROXIES", int(BREAKER_URL.startswith("https:")), maximum=10)

# allauth keeps failed attempts and spent one-time codes here. All processes must see them, Redis or not.
CACHES = {"default": {"BACKEND": "breaker.store.django_cache.JsonCache"}}

ACCOUNT_ADAPTER = "dashboard.access.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "dashboard.access.password_links.LinkTokens"  # noqa: S105
ACCOUNT_PRESERVE_USERNAME_CASING = False
ACCOUNT_RATE_LIMITS = {"login": None, "login_failed": "20/5m/ip,5/5m/key"}
ACCOUNT_SESSION_REMEMBER = True

MFA_ADAPTER = "dashboard.access.second_factor.SecondFactorAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_FORMS = {"activate_totp": "dashboard.access.second_factor.SetUpForm"}
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = f"Breaker ({urlsplit(BREAKER_URL).hostname})".replace(":", "-")
MFA_TOTP_TOLERANCE = 1


def _single_sign_on() -> list[dict[str, object]]:
    names = [f"BREAKER_OIDC_{part}" for part in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")]
    issuer, client_id, secret = values = [environment.text(name) for name in names]
    if not any(values):
        return []
    if not all(values):
        raise ImproperlyConfigured(f"Single sign-on also needs {names[values.index('')]}.")
    # The provider is trusted because of TLS, so only one on this machine may do without.
    url = urlsplit(issuer)
    if not (url.scheme == "https" or (url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1"))):
        raise ImproperlyConfigured("BREAKER_OIDC_ISSUER must look like https://accounts.example.com.")
    return [
        {
            "provider_id": "sso",
            "name": environment.text("BREAKER_OIDC_NAME", "single sign-on"),
            "client_id": client_id,
            "secret": secret,
            "settings": {"server_url": issuer.rstrip("/"), "oauth_pkce_enabled": True},
        }
    ]


_providers = _single_sign_on()
BREAKER_OIDC_NAME = str(_providers[0]["name"]) if _providers else ""
BREAKER_OIDC_TRUST_EMAIL = environment.choice("BREAKER_OIDC_TRUST_EMAIL", "no", "yes") == "yes"

SOCIALACCOUNT_ADAPTER = "dashboard.access.oidc.SingleSignOnAdapter"
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": _providers}}
# A link, not a form: browsers hold a form's redirects to the policy's form-action.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_REQUESTS_TIMEOUT = 20  # a slow provider is no reason to keep someone from the kill switch

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "font-src": ["'self'"],
        "manifest-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    },
}
