"""Finds vehicles that drive through each other, which nobody should see in the overlay."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Objects

EGO_SIZE = (4.6, 1.85)


def overlaps(objects: Objects) -> bool:
    """Whether any two boxes of an ego-frame scene, the ego car's among them, intersect."""
    centres = np.append(objects.positions @ [1, 1j], 0)
    axes = np.exp(1j * np.append(objects.yaws, 0))
    halves = np.vstack([objects.sizes, EGO_SIZE]) / 2
    # Box j in the frame of box i: they are apart if either one's own axes separate them.
    offsets = (centres - centres[:, None]) / axes[:, None]
    turns = axes / axes[:, None]
    cos, sin = np.abs(turns.real), np.abs(turns.imag)
    along = np.abs(offsets.real) > halves[:, :1] + cos * halves[:, 0] + sin * halves[:, 1]
    across = np.abs(offsets.imag) > halves[:, 1:] + sin * halves[:, 0] + cos * halves[:, 1]
    apart = along | across
    return bool(np.triu(~(apart | apart.T), 1).any())
