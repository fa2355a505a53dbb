from django.apps import AppConfig


class StoreConfig(AppConfig):
    name = "breaker.store"
    label = "store"
