"""Breaker: a control plane that stops runaway AI agents."""

__version__ = "1.0.0"
