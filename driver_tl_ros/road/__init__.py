"""The road ahead, and its sources."""
