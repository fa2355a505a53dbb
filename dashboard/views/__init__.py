"""Function views, a module for each page."""
