"""The agent API: a lean ASGI application in front of Django."""
