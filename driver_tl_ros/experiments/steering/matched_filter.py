"""The plain baseline for lane changes: a heading bump, one lane wide, over a cubic road heading."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

from driver_tl_ros.samples import PERIOD, RATE, LaneChange, State

WINDOW = 141  # states
DURATIONS = (4.0, 5.5, 7.0)  # s
WIDTHS = (2.0, 6.0)  # m of sideways travel that count as one lane
MIN_EXPLAINED = 0.85  # share of the heading that the road does not explain


def detect(states: Sequence[State]) -> list[LaneChange]:
    if len(states) < WINDOW:
        return []
    times, yaws, speeds = np.array([(s.time, s.yaw, s.speed) for s in states]).T
    offsets = (np.arange(WINDOW) - WINDOW // 2) * PERIOD
    road = np.linalg.qr(np.vander(offsets, 4))[0]
    off_road = np.eye(WINDOW) - road @ road.T
    durations = np.array(DURATIONS)[:, None]
    bumps = (1 + np.cos(np.pi * np.clip(2 * offsets / durations, -1, 1))) / durations @ off_road

    rest = sliding_window_view(yaws, WINDOW) @ off_road
    matches = rest @ bumps.T
    areas = matches / (bumps**2).sum(axis=1)
    widths = areas * speeds[WINDOW // 2 :][: len(rest), None]
    explained = matches * areas / ((rest**2).sum(axis=1, keepdims=True) + 1e-12)
    explained[(np.abs(widths) < WIDTHS[0]) | (np.abs(widths) > WIDTHS[1])] = 0

    changes = []
    for i in find_peaks(explained.max(axis=1), MIN_EXPLAINED, distance=4 * RATE)[0]:
        best = explained[i].argmax()
        middle, half = times[i + WINDOW // 2], max(DURATIONS[best] / 2, 3.0)
        changes.append(LaneChange(middle - half, middle + half, int(np.sign(widths[i, best]))))
    return changes
