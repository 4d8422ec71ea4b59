"""Streams whose clocks disagree."""

from __future__ import annotations

import math
from collections.abc import Mapping

PATIENCE = 2.0  # s that both streams run on, apart, before their clocks are blamed


class SkewWatch:
    """Whether the stamps of `role` stay more than `max_skew` seconds from those of `reference`."""

    def __init__(
        self, role: str, reference: str, max_skew: float, patience: float = PATIENCE
    ) -> None:
        self.offset = 0.0  # the role's stamps less the reference's, once that is a fault
        self._role, self._reference = role, reference
        self._max_skew, self._patience = max_skew, patience
        self._parted = math.inf

    def update(self, stamp: float, reference: float) -> None:
        """Call as each sample of the role arrives, with the reference's newest stamp.

        So a stream that has merely fallen silent is never blamed.
        """
        if not self._max_skew < abs(stamp - reference) < math.inf:
            self.offset, self._parted = 0.0, math.inf
            return
        self._parted = min(self._parted, reference)
        if reference - self._parted >= self._patience:
            self.offset = stamp - reference

    def advice(self, topics: Mapping[str, str]) -> str:
        """Empty unless there is a fault. `topics` names each role's topic."""
        role, reference, offset = self._role, self._reference, self.offset
        if not offset:
            return ""
        side = "ahead of" if offset > 0 else "behind"
        return (
            f"{topics.get(role, role)} is stamped {abs(offset):.1f} s {side} "
            f"{topics.get(reference, reference)}: add {-offset:.2f} to {role}.time_offset"
        )
