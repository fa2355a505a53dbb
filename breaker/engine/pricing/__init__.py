"""Reads a model call's token usage, and works out its cost."""
