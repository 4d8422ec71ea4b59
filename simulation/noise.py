"""Random signals."""

from __future__ import annotations

import math

import numpy as np
from scipy.signal import fftconvolve

from driver_tl_ros.samples import Array


def drift(count: int, width: float, rng: np.random.Generator) -> Array:
    """Smooth noise of unit variance that changes over about `width` samples."""
    margin = math.ceil(4 * width)
    kernel = np.exp(-0.5 * (np.arange(-margin, margin + 1) / width) ** 2)
    return fftconvolve(
        rng.normal(size=count + 2 * margin), kernel / np.linalg.norm(kernel), "valid"
    )
