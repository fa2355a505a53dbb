"""Everything is logged to stderr, through one formatter that masks secrets."""

from breaker import environment
from breaker.settings.base import SECRET_KEY
from breaker.store.settings import BREAKER_AUDIT_KEY

_level = environment.choice("BREAKER_LOG_LEVEL", "info", "debug", "warning", "error").upper()

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "masked": {
            "()": "breaker.logs.Formatter",
            "as_json": environment.choice("BREAKER_LOG_FORMAT", "text", "json") == "json",
            "secrets": [SECRET_KEY, BREAKER_AUDIT_KEY],
        },
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "masked"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "breaker": {"level": _level},
        "dashboard": {"level": _level},
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR"},  # A 4xx is the caller's news, not the operator's.
        # These quote channels' addresses in pieces that no pattern can recognise.
        # Apprise's warnings stay on, for the sender to pick a status code out of.
        "apprise": {"level": "WARNING", "handlers": ["nowhere"], "propagate": False},
        "urllib3": {"level": "CRITICAL"},
    },
}
