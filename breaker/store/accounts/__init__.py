"""People, their tokens, and what each of them may do."""
