"""Trajectory learning and prediction on track tables and bags."""
