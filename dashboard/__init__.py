"""The console: Django views, templates and htmx."""
