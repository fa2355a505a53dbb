"""Background work: plain functions, listed in `table`, and run by `timer` or by Celery."""
