"""How the server is reached, and what follows from that."""

from urllib.parse import urlsplit

from breaker import environment
from breaker.store.settings import BREAKER_HOME

SECRET_KEY = environment.key("BREAKER_SECRET_KEY", BREAKER_HOME / "secret.key")
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

# `breaker serve` tells its workers where it listens, for when no public address is set.
_public = environment.address("BREAKER_URL")
_served = urlsplit(environment.text("_BREAKER_SERVED_URL", "http://127.0.0.1:8000"))
_on_every_interface = _served.hostname in ("0.0.0.0", "::")  # noqa: S104
BREAKER_URL = _public or (f"http://localhost:{_served.port}" if _on_every_interface else _served.geturl())

_host = urlsplit(BREAKER_URL).hostname or ""
ALLOWED_HOSTS = [f"[{_host}]" if ":" in _host else _host, "localhost", "127.0.0.1", "[::1]"]
if _on_every_interface and not _public:
    ALLOWED_HOSTS = ["*"]  # Its names are unknown. Links come from BREAKER_URL, never from a request.
ALLOWED_HOSTS += environment.text("BREAKER_ALLOWED_HOSTS").replace(",", " ").split()
CSRF_TRUSTED_ORIGINS = [BREAKER_URL]

_https = BREAKER_URL.startswith("https:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
SECURE_HSTS_SECONDS = 180 * 86_400 if _https else 0
# Cookies ignore ports: Django's default names would collide with other projects on the same host.
SESSION_COOKIE_NAME = "breaker_session"
CSRF_COOKIE_NAME = "breaker_csrf"

DEBUG = False
ROOT_URLCONF = "breaker.urls"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024

# Static files are served from the installed packages, so there is no `collectstatic` step.
STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True
