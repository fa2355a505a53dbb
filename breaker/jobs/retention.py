"""Deletes what is no longer needed."""

from django.contrib.sessions.backends.db import SessionStore


def forget_sessions() -> None:
    SessionStore.clear_expired()
