"""Breaker: a control plane that stops runaway AI agents."""

__version__ = "1.1.0"
