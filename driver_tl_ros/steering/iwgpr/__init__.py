"""Importance-weighted Gaussian process regression."""
