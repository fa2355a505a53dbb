"""The proxy: governs agents that change nothing but their base URL and their key."""
