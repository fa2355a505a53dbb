"""Sends each queued notification at least once.

`schedule` picks the channels that are due and records the results, and `batches` decides what goes out
together. `webhooks`, `pagers` and `people` send it, and `dispatcher` runs the sends side by side.
"""
