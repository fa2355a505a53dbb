"""/metrics for Prometheus. Every figure is read from the database, so any server gives the same answer."""
