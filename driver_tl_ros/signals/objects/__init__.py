"""Perception's messages to objects."""
