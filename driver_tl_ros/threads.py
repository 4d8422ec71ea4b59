"""The matrices here are small: more threads only add delay, and take cores from the car."""

import os


def limit_threads() -> None:
    """For this process and its children. Call it before NumPy is imported."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
