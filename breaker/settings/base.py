"""Where the data lives, how the server is reached, and what follows from those."""

from urllib.parse import urlsplit

from breaker import environment

BREAKER_HOME = environment.home()
SECRET_KEY = environment.key("BREAKER_SECRET_KEY", BREAKER_HOME / "secret.key")
BREAKER_AUDIT_KEY = environment.key("BREAKER_AUDIT_KEY", BREAKER_HOME / "audit.key")
BREAKER_REDIS_URL = environment.redis_url()
# A new monthly budget starts from 31 days of history. Ids are promised for 7 days after a day-long permit.
BREAKER_RETENTION_DAYS = environment.number("BREAKER_RETENTION_DAYS", 35, minimum=8, maximum=36_500)

DATABASES = {"default": environment.database(BREAKER_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "store.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

# `breaker serve` tells its workers where it listens, for when no public address is set.
_public = environment.public_url()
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
TIME_ZONE = "UTC"
USE_TZ = True

# Static files are served from the installed packages, so there is no `collectstatic` step.
STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True
