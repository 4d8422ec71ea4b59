"""Steering, speed and yaw rate among many series: those that describe one motion."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.recordings.proposals.names import INDIRECT_SPEED, is_named, short, stated_unit
from driver_tl_ros.recordings.proposals.series import (
    MIN_TICKS,
    Series,
    changes,
    correlation,
    levels,
    peak,
)
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.checks.response import CHARACTERISTIC_SPEED
from driver_tl_ros.signals.messages.units import DEGREE, SPEED

MOVING = 2.0  # m/s
SAME_SPEED = 0.065  # relative: above a speedometer's error, and under half that of mph for knots
FASTEST = 60.0  # m/s: a faster car is taken to count in km/h
GRIP = 10.0  # m/s^2 sideways: more means degrees, not radians
GAIN = 40.0  # m: a usual steering ratio times wheelbase
# The least correlation with the car's turning: with a fitting name, a fitting unit, or neither.
# They were set on the RAV4 and Genesis drives.
BY_NAME, BY_UNIT, BY_DATA = 0.4, 0.75, 0.9
NAME_BONUS = 0.05


class Found(NamedTuple):
    series: Series
    unit: str
    reason: str


def find_speed(candidates: Sequence[Series], true: Array | None, usual: str) -> Found | None:
    """`true` is the speed by navigation, if there is any. `usual` is the likeliest unit."""
    stated = [each for each in candidates if stated_unit("speed", each.unit)]
    others = {each.names: _speeds(each, stated_unit("speed", each.unit)) for each in stated}

    def judged(series: Series) -> tuple[tuple[float, ...], Found]:
        own = stated_unit("speed", series.unit)
        rivals = [speeds for names, speeds in others.items() if names != series.names]
        fast = peak(series.values) > FASTEST
        unit, reason = own or ("km/h" if fast else usual), "by its name"
        if not own:
            reason += ", but its unit is a guess: check it"
        fits = 0
        for weight, references, what in ((1, rivals, "other speeds"), (2, [true], "the track")):
            for each in [own] if own else SPEED:
                speeds = _speeds(series, each)
                if any(_alike(speeds, r) for r in references if r is not None):
                    fits, unit, reason = weight, each, f"it agrees with {what}"
        name = series.names[0]
        named, direct = is_named("speed", name), not INDIRECT_SPEED.search(short(name))
        possible = bool(named or own or fits > 1) and peak(_speeds(series, unit)) < 2 * FASTEST
        alive = peak(series.values) > 0
        rank = possible, alive, fits, direct, bool(own), named, levels(series.values)
        return rank, Found(series, unit, reason)

    rank, found = max(map(judged, candidates), key=lambda each: each[0], default=((0,), None))
    return found if rank[0] else None


def find_turning(
    candidates: Mapping[str, Sequence[Series]], speed: Array, true: Array | None
) -> dict[str, Found]:
    """`steering` and `yaw_rate`, as far as they are found. `true` is the yaw rate by navigation."""
    angles, rates = (
        [s for s in candidates[role] if levels(s.values) > 1] for role in ("steering", "yaw_rate")
    )
    # What each angle would make of the yaw rate, a tick later. A command comes earlier still.
    gain = np.where(
        speed > MOVING, speed / (GAIN * (1 + (speed / CHARACTERISTIC_SPEED) ** 2)), np.nan
    )
    steered = [changes(each.values * gain)[:-1] for each in angles]
    references = [(each, each.values) for each in rates if _claim("yaw_rate", each) < BY_DATA]
    pairs = [
        (
            fit + NAME_BONUS * (_named("steering", angle) + _named("yaw_rate", rate)),
            fit,
            angle,
            rate,
        )
        for rate, values in (references if true is None else [(None, true)])
        for turned in [changes(values)[1:]]
        for angle, implied in zip(angles, steered, strict=True)
        if (fit := abs(correlation(implied, turned))) >= _claim("steering", angle)
        and (rate is None or _claim("steering", angle) < BY_DATA)
    ]
    chosen: dict[str, tuple[Series, str]] = {}
    if pairs:
        _, fit, angle, rate = max(pairs, key=lambda pair: pair[0])
        reason = f"steering and the car's turning correlate at {fit:.2f}"
        chosen = {"steering": (angle, reason)} | ({"yaw_rate": (rate, reason)} if rate else {})
    for role, each in (("steering", angles or candidates["steering"]), ("yaw_rate", rates)):
        if role not in chosen and (named := [one for one in each if _named(role, one)]):
            chosen[role] = max(named, key=lambda one: levels(one.values)), "by its name alone"
    found = {}
    for role, (series, reason) in chosen.items():
        sideways = series.values * speed * (gain if role == "steering" else 1.0)
        guess = "deg" if peak(sideways) > GRIP or peak(series.values) > 4 * math.pi else "rad"
        unit = stated_unit(role, series.unit) or guess + "/s" * (role == "yaw_rate")
        found[role] = Found(series, unit, reason)
    return found


def in_si(found: Found) -> Array:
    factor = SPEED[found.unit][0] if found.unit in SPEED else DEGREE ** ("deg" in found.unit)
    return np.asarray(found.series.values * factor)


def _named(role: str, series: Series | None) -> bool:
    return series is not None and is_named(role, series.names[0])


def _claim(role: str, series: Series) -> float:
    return (
        BY_NAME if _named(role, series) else BY_UNIT if stated_unit(role, series.unit) else BY_DATA
    )


def _speeds(series: Series, unit: str) -> Array:
    return np.asarray(series.values * SPEED[unit][0])


def _alike(speeds: Array, other: Array) -> bool:
    moving = (other > MOVING) & np.isfinite(speeds)
    errors = np.abs(speeds[moving] / other[moving] - 1)
    return bool(len(errors) >= MIN_TICKS and np.median(errors) < SAME_SPEED)
