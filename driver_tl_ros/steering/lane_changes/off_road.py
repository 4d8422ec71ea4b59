"""Lane changes seen as the car's departure from the road ahead.

Once the road's own bends are known, what is left of the sideways acceleration is the car's
movement across the road. So the verdict need not wait for what the road does next.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.lane_changes.network import DELAY
from driver_tl_ros.steering.lane_changes.perceptron import built_in
from driver_tl_ros.steering.lane_changes.readings import RoadReading

WEIGHTS = "off_road.npz"
DELAYS = (9, DELAY)  # steps from a line crossing to the first output for it, and to the second
WINDOW = 36  # steps that are looked at closely
MEMORY = 120  # steps over which the driver's weaving is measured
MIN_CONFIDENCE = 0.3
MIRROR = np.repeat([-1.0, 1.0], [2 * WINDOW + 2, 6])
_MEAN, _WINDOW_MEAN = (np.full(count, 1 / count, np.float32) for count in (MEMORY, WINDOW))


class OffRoadNetwork:
    def __init__(self) -> None:
        self._steps = np.zeros((5, MEMORY), np.float32)
        self._known = deque([False] * WINDOW, maxlen=WINDOW)

    def step(self, turning: float, road: RoadReading, speed: float) -> tuple[float, Array]:
        """How far the road counts, from 0 to 1, and (2, 2) log-odds: by side, then by DELAYS."""
        self._steps[:, :-1] = self._steps[:, 1:]
        self._steps[:, -1] = turning, road.here, road.confidence, road.noise, speed
        self._known.append(road.confidence > MIN_CONFIDENCE)
        known = 2 * sum(self._known) / WINDOW - 1
        if known <= 0:
            return 0.0, np.zeros((2, 2))
        return known, built_in(WEIGHTS).outputs(features(self._steps[None]))[:, 0]


def features(steps: Array) -> Array:
    """(n, inputs) from (n, 5, MEMORY) steps, oldest first.

    Their rows are the car's and the road's sideways acceleration, the road's confidence and noise,
    and speed.
    """
    turning, road, confidence, noise, speed = (steps[..., row, :] for row in range(5))
    off = np.tanh((turning - road) * 0.7) * confidence
    recent = np.array([off[..., -WINDOW:].cumsum(-1), road[..., -WINDOW:]])
    means = recent @ _WINDOW_MEAN
    velocity, bends = recent - means[..., None]
    rest = [
        off @ _MEAN,
        np.tanh(means[1]),
        abs(off) @ _MEAN,
        abs(off[..., 1:] - off[..., :-1]) @ _MEAN[1:],
        confidence @ _MEAN,
        confidence[..., -WINDOW:] @ _WINDOW_MEAN,
        noise[..., -DELAYS[0]],
        np.sqrt(np.minimum(speed[..., -DELAYS[0]], 45.0)),
    ]
    return np.concatenate([velocity, np.tanh(bends * 0.7), np.array(rest).T], -1)
