from django.urls import URLPattern, URLResolver, path

from dashboard.views import kills, now

app_name = "console"

urlpatterns: list[URLPattern | URLResolver] = [
    path("", now.now, name="now"),
    path("status/", now.status, name="status"),
    path("kills/", kills.kills, name="kills"),
]
