"""Signing in, one's own account, and the pages that say why a request was turned away."""
