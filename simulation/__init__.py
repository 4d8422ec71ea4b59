"""Builds the simulated data that driver_tl_ros ships. A development tool: it is not installed."""
