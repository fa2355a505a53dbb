"""The operator API: what people and their monitors read and decide."""
