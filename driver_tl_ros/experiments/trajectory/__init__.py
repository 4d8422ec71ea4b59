"""The trajectory experiments."""
