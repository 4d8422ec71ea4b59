"""Online lane-change detection: a heading bump, one lane wide, over a smooth road."""

from __future__ import annotations

from collections import deque

import numpy as np

from driver_tl_ros.samples import PERIOD, LaneChange, State

WINDOW = 100  # states
DURATIONS = (3.0, 4.0, 5.5, 7.0)
WIDTHS = (2.3, 5.0)  # lateral travel that counts as one lane, metres
MIN_SPEED = 3.0
MIN_EXPLAINED = 0.85  # of the heading that the road does not explain


class LaneChangeDetector:
    def __init__(self, wheelbase: float, ratio: float) -> None:
        time = (np.arange(WINDOW) - (WINDOW - 1) / 2) * PERIOD
        road = np.linalg.qr(np.vander(time, 4))[0]
        self._off_road = np.eye(WINDOW) - road @ road.T
        self._bumps = (
            np.array([(1 + np.cos(np.pi * np.clip(2 * time / d, -1, 1))) / d for d in DURATIONS])
            @ self._off_road
        )
        self._energies = (self._bumps**2).sum(axis=1)
        self._yaws: deque[float] = deque(maxlen=WINDOW)

    def update(self, state: State) -> LaneChange | None:
        if not state.continuous or state.speed < MIN_SPEED:
            self._yaws.clear()
        self._yaws.append(state.yaw)
        if len(self._yaws) < WINDOW:
            return None
        rest = self._off_road @ np.array(self._yaws)
        matches = self._bumps @ rest
        explained = matches**2 / self._energies / (rest @ rest + 1e-12)
        best = int(explained.argmax())
        width = matches[best] / self._energies[best] * state.speed
        if explained[best] < MIN_EXPLAINED or not WIDTHS[0] < abs(width) < WIDTHS[1]:
            return None
        for _ in range(WINDOW // 2):
            self._yaws.popleft()
        middle, half = state.time - WINDOW * PERIOD / 2, DURATIONS[best] / 2 + 0.5
        return LaneChange(middle - half, middle + half, 1 if width > 0 else -1)
