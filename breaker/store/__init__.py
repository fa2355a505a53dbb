"""The one app with models, and the only code that changes breaker state."""
