"""Continual learning with dynamic gradient scenario memory (D-GSM)."""
