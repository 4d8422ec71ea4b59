"""Builds the simulated data that driver_tl_ros ships. A development tool: it is not installed."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build/simulation"
