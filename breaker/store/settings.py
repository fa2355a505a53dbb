"""Where the data lives. It is all that `breaker kill` reads, so no other setting can stand in its way."""

from breaker import environment

BREAKER_HOME = environment.home()
BREAKER_AUDIT_KEY = environment.key("BREAKER_AUDIT_KEY", BREAKER_HOME / "audit.key")

DATABASES = {"default": environment.database(BREAKER_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "store.User"
TIME_ZONE = "UTC"
USE_TZ = True
