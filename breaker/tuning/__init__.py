"""Trying a policy on past traffic, and judging how well it fits. Nothing here changes a breaker."""
