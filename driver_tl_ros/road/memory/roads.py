"""Remembered roads as a value: every pass, cut into links of 8 m."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from driver_tl_ros.samples import Array

LINK = 8  # m
MAX_PASSES = 24  # over one road that are kept and averaged: the newest
TURN_UNIT = 1e-5  # rad; in 16 bits, a metre can turn as tightly as a circle of radius 3 m


@dataclass(frozen=True, eq=False)
class Roads:
    """Passes in the order driven, each as its links in the order driven. It holds no time."""

    # (n,) x + iy of each link's start, in whole centimetres
    positions: Array = field(default_factory=lambda: np.zeros(0, complex))
    # (n, LINK) the left turn over each metre, in TURN_UNIT
    turns: Array = field(default_factory=lambda: np.zeros((0, LINK), np.int16))
    # (n,) True on the first link of a pass
    first: Array = field(default_factory=lambda: np.zeros(0, bool))

    def __len__(self) -> int:
        return len(self.first)

    @property
    def kilometres(self) -> float:
        return len(self) * LINK / 1000

    @staticmethod
    def joined(parts: Iterable[Roads]) -> Roads:
        every = [Roads(), *parts]
        return Roads(
            np.concatenate([part.positions for part in every]),
            np.concatenate([part.turns for part in every]),
            np.concatenate([part.first for part in every]),
        )

    def only(self, kept: Array) -> Roads:
        """The links that `kept` marks. A pass that loses its middle becomes two."""
        first = self.first | np.append(True, ~kept)[:-1]
        return Roads(self.positions[kept], self.turns[kept], first[kept])
