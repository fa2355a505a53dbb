"""Policy, signals and decisions: plain Python that is handed the time and does no I/O."""
