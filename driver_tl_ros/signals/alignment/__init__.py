"""Samples of different rates, matched by stamp."""
