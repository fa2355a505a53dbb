"""The policy's YAML format: reading it, with a line number for each mistake, and editing it."""
