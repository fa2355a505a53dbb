"""How each command is decided. `breaker.engine.decide` is the entry point."""
