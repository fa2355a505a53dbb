"""Django settings for `breaker kill`, which must not wait for the console and the API, or depend on them.

They stand outside `breaker.settings`, since importing anything from that package reads every variable.
"""

from breaker.store.settings import *

INSTALLED_APPS = ["breaker.store", "django.contrib.auth", "django.contrib.contenttypes"]
USE_I18N = False
