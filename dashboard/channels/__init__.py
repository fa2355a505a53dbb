"""The Channels page, under Settings."""
