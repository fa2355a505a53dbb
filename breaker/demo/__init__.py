"""Simulated agents for `breaker serve --demo`. They use the HTTP API and the proxy, as real ones would."""
