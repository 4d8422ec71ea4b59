"""Detections to tracks, and tracks to windows."""
