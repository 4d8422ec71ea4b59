"""Reported velocities and headings, trusted as far as they agree with the positions."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.tracks import VELOCITY_LAG
from driver_tl_ros.trajectory.tracking.windows import Report

BIAS_LAG = 1.5  # s, long enough for position noise to average out
# The disagreement in m/s at which trust is halved, for velocity and for heading: a constant, a
# share of the speed, and metres of position noise over the track's age. Set on simulated sensors.
TOLERANCE = np.array([1.5, 0.7]), np.array([0.1, 0.2]), 0.5
TELLING = 3.0  # m/s; a slower object agrees with anything
SENSOR_MEMORY = 20  # messages
WORTHLESS, SOUND = 0.45, 0.8  # mean agreement of a sensor


class ReportChecker:
    """Checks each track, and the sensor as a whole, which is all there is for a new object."""

    def __init__(self) -> None:
        self._agreement = np.full(2, SOUND)

    def update(self, table: Array, rows: Array, reports: Array) -> None:
        """Take `reports` (n, 2), velocity and heading, of the tracks that were just extended."""
        span, interval = table["span"][rows], table["interval"][rows]
        velocity, step = table["velocity"][rows], table["step"][rows]
        known, old = np.isfinite(reports), span > 0
        quick = np.where(old, interval / span.clip(1e-3, VELOCITY_LAG), 1).clip(max=1)
        slow = (interval / span.clip(1e-3, BIAS_LAG)).clip(max=1)
        reported = np.where(known[:, 0], reports[:, 0], step)
        heading = np.where(known[:, 1], reports[:, 1], 0)

        state = table["reported"][rows]
        # Detectors confuse front and back, so only the heading's axis counts.
        earlier = state[:, Report.EARLIER_HEADING]
        earlier *= np.where((earlier * heading.conj()).real < 0, -1, 1)
        earlier += quick * (heading - earlier)
        lagged = state[:, Report.EARLIER_VELOCITY]
        lagged += quick * (reported - lagged)
        slip = 1j * heading * (step * heading.conj()).imag
        state[:, Report.BIAS] += slow * (reported - step - state[:, Report.BIAS])
        state[:, Report.SLIP] += slow * (slip - state[:, Report.SLIP])
        state[:, Report.VELOCITY], state[:, Report.HEADING] = reported, heading
        table["reported"][rows] = state

        speed = np.abs(velocity)
        miss = np.stack([np.abs(lagged - velocity), (velocity * earlier.conj()).imag], 1)
        base, share, noise = TOLERANCE
        tolerance = base + share * speed[:, None] + (noise / span.clip(1e-6))[:, None]
        agreement = known / (1 + (miss / tolerance) ** 4)
        telling = known & ((span > 0.15) & (np.maximum(speed, np.abs(lagged)) > TELLING))[:, None]
        count = telling.sum(0)
        change = (agreement * telling).sum(0) - count * self._agreement
        self._agreement += change / (count + SENSOR_MEMORY)
        sensor = ((self._agreement - WORTHLESS) / (SOUND - WORTHLESS)).clip(0, 1)
        table["trust"][rows] = np.where(agreement * sensor > 0.2, agreement * sensor, 0)
