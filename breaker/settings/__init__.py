"""Django settings. Everything that an operator can change comes from a BREAKER_* variable."""

from breaker.settings.access import *
from breaker.settings.api import *
from breaker.settings.base import *
from breaker.settings.console import *
from breaker.settings.jobs import *
from breaker.settings.logs import *
from breaker.store.settings import *

INSTALLED_APPS = [
    "breaker.store",
    *CONSOLE_APPS,
    *API_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "dashboard.once.OnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    *CONSOLE_MIDDLEWARE,
]
