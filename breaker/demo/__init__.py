"""Simulated agents for `breaker serve --demo`. They use the HTTP API, as real ones would."""
