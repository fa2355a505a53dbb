"""A rule, and the filters that choose which actions it counts."""
