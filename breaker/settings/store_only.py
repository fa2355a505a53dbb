"""For `breaker kill`, which must not wait for the console and the API to load, or depend on them."""

from breaker.settings.store import *

INSTALLED_APPS = ["breaker.store", "django.contrib.auth", "django.contrib.contenttypes"]
USE_I18N = False
