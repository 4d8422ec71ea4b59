"""Windows as the network's inputs, each of about unit size."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.windows import (
    HORIZON,
    NEIGHBOUR_TICKS,
    PAST,
    TRAIL_NOW,
    TRAIL_TICKS,
    Kinematics,
    Report,
    Windows,
    as_pairs,
    coordinates,
)

FADE = 1.5  # s for which an acceleration typically lasts
_COASTING = FADE * (HORIZON - FADE * (1 - np.exp(-HORIZON / FADE)))
_NEIGHBOUR_RATES = (1 / (PERIOD * np.diff(NEIGHBOUR_TICKS))).astype(np.float32)
_TRAIL_RATES = (1 / (PERIOD * np.diff(TRAIL_TICKS))).astype(np.float32)


class Features(NamedTuple):
    """NumPy arrays, or tensors while training."""

    own: Any  # (n, features)
    neighbours: Any  # (n, NEIGHBOURS, features); the last is 1 where there is one, else 0
    trails: Any  # (n, TRAILS, features); likewise
    perception: Any  # (n, features)
    coasting: Any  # (n, 2, FUTURE) the path that the network corrects


def features(windows: Windows, motion: Kinematics) -> Features:
    coasting = motion.constant_velocity() + motion.acceleration[:, -1:] * _COASTING
    velocity = motion.velocity.astype(np.complex64)[:, None, None]
    return Features(
        _own(windows, motion),
        _neighbours(windows, velocity),
        _trails(windows, velocity),
        _pack(*_perception(windows, velocity[:, 0])),
        coordinates(coasting).astype(np.float32),
    )


def _own(windows: Windows, motion: Kinematics) -> Array:
    velocity, acceleration = motion.velocity[:, None], motion.acceleration
    speed = np.abs(velocity)
    jerk = (acceleration[:, 1:] - acceleration[:, :-1]) / PERIOD
    vectors = [
        5 * motion.path[:, -1:],
        velocity / 5,
        3 * velocity,
        motion.path[:, [0, 10]] / 8,
        1.5 * acceleration[:, [0, 3, 6, 9, 11, 13, 15, 16, 17]],
        jerk[:, [10, 12, 14, 15, 16]],
        (jerk[:, [14, 16]] - jerk[:, [12, 14]]) * 2,
        15 * acceleration[:, [9, 17]] / (speed**2 + 2),  # across the course, this is curvature
    ]
    scalars = [
        speed / 8,
        np.log(motion.noise[:, None] + 2e-4) / 2 + 3,
        3 - windows.age[:, None] * (3 / PAST),
        windows.waited[:, None].clip(max=30) / 2,
    ]
    return _pack(vectors, scalars)


def _neighbours(windows: Windows, own_velocity: Array) -> Array:
    paths, courses = windows.neighbours, windows.courses[..., None]
    place = paths[..., -1:]
    velocities = (paths[..., 1:] - paths[..., :-1]) * _NEIGHBOUR_RATES
    velocity = velocities[..., -1:]
    vectors = [
        place / 10,
        place * (12 / (np.abs(place) ** 2 + 16)),  # large for those that are close
        place * courses.conj() / 10,  # where this vehicle is, as the neighbour sees it
        courses,
        velocity / 5,
        (velocity - own_velocity) / 3,
        (velocities[..., 1:] - velocities[..., :-1]) * 2 * courses.conj(),
    ]
    in_lane = 2 / (1 + place.imag**2 / 2)
    return _pack(vectors, [np.abs(velocity) / 2, in_lane], courses != 0)


def _trails(windows: Windows, own_velocity: Array) -> Array:
    paths, likeness = windows.trails, windows.likeness[..., None]
    velocities = (paths[..., 1:] - paths[..., :-1]) * _TRAIL_RATES
    vectors = [
        paths[..., TRAIL_NOW, None],
        (velocities[..., :TRAIL_NOW] - own_velocity),
        (velocities[..., TRAIL_NOW:] - own_velocity) / 2,
        (velocities[..., 1:3] - velocities[..., :2]) * 2,
    ]
    return _pack(vectors, [3 * likeness**2], likeness > 0)


def _pack(vectors: list[Array], scalars: list[Array], present: Array | None = None) -> Array:
    """The parts side by side. Large values are compressed, so that an outlier does little harm."""
    pairs = as_pairs(np.concatenate(vectors, -1, dtype=np.complex64))
    flat = pairs.reshape(*pairs.shape[:-2], 2 * pairs.shape[-2])
    flags = [] if present is None else [present]
    packed = np.concatenate([flat, *scalars, *flags], -1, dtype=np.float32)
    packed /= np.sqrt(1 + np.abs(packed) / 2)
    if present is not None:
        packed[..., -1:] = present
    return packed


def _perception(windows: Windows, velocity: Array) -> tuple[list[Array], list[Array]]:
    """What a car's own sensors add, as vectors and scalars (n, k). Unknown is always zero.

    Most are differences from the smoothed `velocity` (n, 1), so that their effect is linear.
    """
    reported, ego, road = windows.reported, windows.ego, windows.road
    trust_velocity, trust_heading = windows.trust[:, :1], windows.trust[:, 1:]
    speed = np.abs(velocity) + 1

    def part(report: Report) -> Array:
        return reported[:, report, None]

    stated, heading = part(Report.VELOCITY), part(Report.HEADING)
    turning = (heading * part(Report.EARLIER_HEADING).conj()).imag
    heading = heading * np.sign(heading.real)
    distance = np.abs(ego[:, :1])
    directions = road[:, 1:]
    confidence = np.abs(directions)
    vectors = [
        trust_velocity * 1.5 * (stated - velocity),
        trust_velocity * 4 * (stated - part(Report.EARLIER_VELOCITY)),
        trust_velocity * 1.5 * part(Report.BIAS),
        trust_heading * 2 * part(Report.SLIP),
        ego[:, :1] / 25,
        ego[:, 1:2] / 10,
        (ego[:, 1:2] - velocity) * (distance > 0) / 3,
        ego[:, 2:] * 1.5,
        road[:, :1] / 3,
    ]
    scalars = [
        windows.trust,
        trust_heading * -2 * (velocity * heading.conj()).imag,
        trust_heading * 3 * speed * turning,
        trust_heading * 3 * heading.imag,
        distance / 30,
        2 * confidence,
        (directions * velocity.conj()).imag,
        (directions[:, 1:] * directions[:, :-1].conj()).imag * speed,
        3 * directions[:, ::2].imag,
        windows.unmoved[:, None].clip(max=6) / 2,
    ]
    return vectors, scalars
