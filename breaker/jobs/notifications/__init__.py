"""Empties the outbox, at least once.

`schedule` says whose turn it is and keeps the score, `batches` decides what goes out together, `webhooks`
and `people` send it, and `dispatcher` runs the sends side by side.
"""
