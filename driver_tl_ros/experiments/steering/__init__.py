"""The steering experiments."""
