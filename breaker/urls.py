"""Django's routes. The agent API and /healthz are answered in front of them: see `breaker.asgi`."""

from django.urls import URLPattern, URLResolver

urlpatterns: list[URLPattern | URLResolver] = []
