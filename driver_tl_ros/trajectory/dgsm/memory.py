"""The scenario repository: a fixed number of windows, shared among all the scenarios seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.scenarios.road_types import RoadType
from driver_tl_ros.trajectory.tracking.recordings import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows

HELD_OUT = 7  # one vehicle in this many is never trained on, and validates the updates


@dataclass(frozen=True)
class Scenario:
    number: int  # from 1, never reused
    memory: Windows  # in random order, so that its first rows are a fair sample
    held_out: Windows  # likewise, of other vehicles
    density: Mapping[str, Array]  # for the divergence
    signature: Array  # for recognising it
    # Each held-out window's error when the scenario was last learnt. Forgetting is measured from
    # here, so that it cannot creep up through many small updates.
    attained: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    road_type: RoadType | None = None  # for one that was met from a moving car

    def __len__(self) -> int:
        return len(self.memory) + len(self.held_out)

    def cut(self, size: int) -> Scenario:
        # A slice would keep the whole of the longer arrays alive, so the rows are copied.
        validating = min(len(self.held_out), max(size // HELD_OUT, size - len(self.memory)))
        held_out = self.held_out[np.arange(validating)]
        memory = self.memory[np.arange(min(len(self.memory), size - validating))]
        return replace(self, memory=memory, held_out=held_out, attained=self.attained[:validating])


def is_held_out(tracks: Array) -> Array:
    return tracks % HELD_OUT == 1


def split(seen: Labelled) -> tuple[Windows, Windows]:
    """The windows to train on and those to validate on. No vehicle is on both sides."""
    held_out = is_held_out(seen.tracks)
    return seen.windows[~held_out], seen.windows[held_out]


def store(
    scenarios: Sequence[Scenario], latest: Scenario, total: int, limit: int
) -> tuple[Scenario, ...]:
    """The repository with `latest` last. Beyond `limit` scenarios, the longest unseen ones go."""
    kept = [*(each for each in scenarios if each.number != latest.number), latest][-limit:]
    return tuple(each.cut(total // len(kept)) for each in kept)


def allocate(divergences: Sequence[float], total: int) -> list[int]:
    """Windows for each past scenario: ⌊wᵣ·M/(c−1)⌋, with wᵣ its divergence over the largest."""
    largest = max(divergences, default=0.0)
    weights = [divergence / largest if largest > 0 else 1.0 for divergence in divergences]
    return [int(weight * total / len(weights)) for weight in weights]
