"""Statistics of steering, over windows that are sorted by the kind of driving in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.signal import periodogram

from driver_tl_ros.samples import PERIOD, RATE, Array

WINDOW = 10 * RATE  # ticks
HOP = 2 * RATE
LAGS = np.arange(3 * RATE + 1)  # ticks
FREQUENCIES = np.fft.rfftfreq(WINDOW, PERIOD)[1:-1]
MAX_GAP = 0.5  # seconds between two readings within a window
MOVING = 2.0  # m/s throughout a window
FAST = 17.0  # m/s
BEND, TURN = 12.0, 90.0  # degrees between a window's extremes
REVERSAL = 1.0  # degrees by which the wheel must come back
KINDS = ("Lane keeping, slow", "Lane keeping, fast", "Bends, slow", "Bends, fast", "Turns")


class WheelLog(NamedTuple):
    """One drive at RATE."""

    angles: Array  # degrees at the wheel
    speeds: Array

    @staticmethod
    def resampled(angles: Array, speeds: Array) -> WheelLog:
        """From (n, 2) tables of time and radians, and of time and m/s. Gaps get speed 0."""
        ticks = np.arange(angles[0, 0], angles[-1, 0], PERIOD)
        gaps = np.diff(angles[:, 0])[np.searchsorted(angles[1:-1, 0], ticks)]
        moving = np.interp(ticks, *speeds.T) * (gaps < MAX_GAP)
        return WheelLog(np.degrees(np.interp(ticks, *angles.T)), moving)


class SteeringStatistics(NamedTuple):
    """Every window counts alike, however much the wheel moved in it."""

    minutes: float  # that the windows stand for
    speed: float  # mean, m/s
    rate: float  # median of the windows' root mean square, degrees a second
    reversals: float  # a minute
    autocorrelation: Array  # of the steering rate, at LAGS
    spectrum: Array  # the angle's power at FREQUENCIES, as the mean of dB above 1 deg²/Hz


def by_kind(logs: Iterable[WheelLog]) -> dict[str, SteeringStatistics]:
    windows = defaultdict(list)
    for angles, speeds in logs:
        for first in range(0, len(angles) - WINDOW, HOP):
            angle, speed = (each[first : first + WINDOW + 1] for each in (angles, speeds))
            if speed.min() > MOVING and (span := np.ptp(angle)) > 0:
                kind = -1 if span > TURN else 2 * (span > BEND) + int(speed.mean() > FAST)
                windows[KINDS[kind]].append((angle, speed))
    return {kind: _statistics(*np.swapaxes(windows[kind], 0, 1)) for kind in KINDS if windows[kind]}


def reversals(angles: Array) -> int:
    """How often the wheel comes back by REVERSAL or more from an extreme."""
    count, direction, low, high = 0, 0, angles[0], angles[0]
    for angle in angles.tolist():
        low, high = min(low, angle), max(high, angle)
        rose, fell = angle - low >= REVERSAL, high - angle >= REVERSAL
        if (rose and direction <= 0) or (fell and direction >= 0):
            count += direction != 0
            direction = -direction or (1 if rose else -1)
            low = high = angle
    return count


def _statistics(angles: Array, speeds: Array) -> SteeringStatistics:
    rates = np.diff(angles) * RATE
    sums = np.array([(rates[:, lag:] * rates[:, : WINDOW - lag]).sum(axis=1) for lag in LAGS])
    # Through the rate, whose spectrum is flat enough not to leak.
    power = periodogram(rates, RATE, "hann")[1][:, 1:-1]
    power /= (2 * RATE * np.sin(np.pi * FREQUENCIES * PERIOD)) ** 2
    return SteeringStatistics(
        minutes=len(angles) * HOP * PERIOD / 60,
        speed=speeds.mean(),
        rate=np.median(np.sqrt(sums[0] / WINDOW)),
        reversals=np.mean([reversals(each) for each in angles]) * 60 * RATE / WINDOW,
        autocorrelation=(sums / sums[0]).mean(axis=1),
        spectrum=10 * np.log10(power + 1e-12).mean(axis=0),
    )
