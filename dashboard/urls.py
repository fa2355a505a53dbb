from django.urls import URLPattern, URLResolver, include, path

from dashboard.views import group, handoffs, kills, now, readiness, subject, subjects, trip, trips, tuning

app_name = "console"

urlpatterns: list[URLPattern | URLResolver] = [
    path("", now.now, name="now"),
    path("status/", now.status, name="status"),
    path("kills/", kills.kills, name="kills"),
    path("kills/<slug:kill_id>/release/", kills.release, name="release"),
    path("trips/", trips.trips, name="trips"),
    path("trips/pause/", trips.pause, name="pause"),
    path("trips/group/", group.group, name="group"),
    path("trips/<slug:trip_id>/", trip.trip, name="trip"),
    path("agents/", subjects.agents, name="agents"),
    path("agents/detail/", subject.subject, {"prefix": "agent:"}, name="agent"),
    path("runs/", subjects.runs, name="runs"),
    path("runs/detail/", subject.subject, {"prefix": "run:"}, name="run"),
    path("subjects/detail/", subject.subject, name="subject"),
    path("handoffs/", handoffs.page, name="handoffs"),
    path("tuning/", tuning.page, name="tuning"),
    path("tuning/readings/", tuning.readings, name="tuning_readings"),
    path("tuning/<name>/limit/", tuning.set_limit, name="tuning_limit"),
    path("tuning/<name>/backtest/", tuning.try_draft, name="policy_backtest"),
    path("readiness/", readiness.page, name="readiness"),
    path("readiness/<name>/drill/", readiness.run_drill, name="drill"),
    path("readiness/<name>/schedule/", readiness.schedule_drills, name="drill_schedule"),
    path("settings/channels/", include("dashboard.channels.urls")),
    path("", include("dashboard.manage.urls")),
]
