"""Django's routes. The agent API and /healthz are answered in front of them: see `breaker.asgi`."""

from django.urls import URLPattern, URLResolver, include, path, re_path

from breaker.api.metrics.view import Metrics

urlpatterns: list[URLPattern | URLResolver] = [
    path("api/", include("breaker.api.urls")),
    re_path(r"^metrics/?$", Metrics.as_view()),
    path("accounts/", include("dashboard.access.urls")),
    path("", include("dashboard.urls")),
]

handler400 = "dashboard.access.errors.bad_request"
handler403 = "dashboard.access.errors.forbidden"
handler404 = "dashboard.access.errors.not_found"
handler429 = "dashboard.access.errors.too_many_requests"  # allauth's
handler500 = "dashboard.access.errors.server_error"
