"""Paths and lane cameras to the line to follow."""
