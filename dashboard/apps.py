from importlib import import_module

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        for receivers in ("second_factor", "sign_ins"):
            import_module(f"dashboard.access.{receivers}")
