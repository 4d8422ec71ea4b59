"""The trips of UAH-DriveSet (Romera, Bergasa and Arroyo), in its official layout.

It has no steering sensor: the angle is what a bicycle model needs for the phone's yaw rate.
"""

from __future__ import annotations

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from pymap3d import geodetic2enu
from scipy.ndimage import median_filter
from scipy.signal import lfilter

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets.drives import (
    MIN_SPEED,
    Drive,
    Entry,
    driven,
    reckoned_positions,
    steering_for,
)
from driver_tl_ros.samples import PERIOD, RATE, Array, LaneChange, LaneOffset, Objects, Sample

DEVELOPMENT = ("D1", "D2", "D3")
HALF_MANOEUVRE = 4.0  # s either side of the labelled crossing
MAX_GAP = 0.5  # s without a yaw reading
ORIGIN = (40.5, -3.4)  # degrees; between the two roads, near Alcalá de Henares
NORTH_GAIN = 0.05  # of the heading's error against the GPS course, removed at each tick


def find(folder: Path) -> list[Entry]:
    """The trips on both roads, with their GPS positions."""
    return [
        Entry(trip.parent.name, trip.name, partial(_trip, trip, False, True))
        for trip in _trips(folder, "")
    ]


def load(
    folder: Path, lane_offset: bool = False, road: str = "MOTORWAY", gps: bool = False
) -> list[Drive]:
    """Each driver's trips on `road` (MOTORWAY or SECONDARY), in the order driven.

    A label's middle is the line crossing. With `gps`, all trips share one east-north frame;
    without it, each is dead-reckoned from the phone's yaw, from an origin of its own.
    """
    trips = _trips(folder, road)
    if not trips:
        raise UserError(f"{folder} holds no UAH-DriveSet {road.lower()} trip (D1/...-{road}/)")
    return [_trip(trip, lane_offset, gps) for trip in trips]


def _trips(folder: Path, road: str) -> list[Path]:
    trips = [path.parent for path in folder.glob("**/RAW_ACCELEROMETERS.txt")]
    return sorted(trip for trip in trips if road in trip.name)  # names begin with the date


def _table(path: Path, columns: tuple[int, ...]) -> Array:
    """The time and `columns` of the rows whose stamp is later than all before it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a trip without lane changes has an empty list
            table = np.loadtxt(path, usecols=(0, *columns), ndmin=2)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error
    return table[np.diff(np.maximum.accumulate(table[:, 0]), prepend=-np.inf) > 0]


def _without_wrap_errors(imu: Array) -> Array:
    """Where yaw crosses ±π the phone averaged both sides, which leaves wild readings."""
    size = np.abs(imu[:, 1])
    usual = median_filter(size, 9)
    return imu[(usual < 3.0) | (size > usual - 0.2)]


def _gps_poses(time: Array, yaw: Array, speed: Array, fixes: Array) -> tuple[Array, Array]:
    """Positions and headings from the past alone: the last fix, carried on by dead reckoning.

    The phone's yaw has no north and loses slow turns, so it is pulled towards the GPS course.
    """
    fixes = fixes[np.diff(fixes[:, 2:4], axis=0, prepend=0).any(axis=1)]  # the log repeats some
    last = np.searchsorted(fixes[:, 0], time + 1e-6) - 1
    tick = np.searchsorted(time, fixes[:, 0] - 1e-6).clip(max=len(time) - 1)  # each fix's first
    known = (fixes[:, 4] >= 0) & (fixes[:, 1] > 0)  # a standing phone has no course
    north = np.unwrap((np.pi / 2 - np.radians(fixes[:, 4]) - yaw[tick])[known])
    north = np.append(0.0, north)[np.cumsum(known)[last]]
    heading = yaw + north[0] + lfilter([NORTH_GAIN], [1, NORTH_GAIN - 1], north - north[0])
    places = np.column_stack(geodetic2enu(fixes[:, 2], fixes[:, 3], 0, *ORIGIN, 0)[:2])
    reckoned = reckoned_positions(time, heading, speed)
    return reckoned + (places - reckoned[tick])[last], heading


def _trip(folder: Path, lane_offset: bool, gps: bool) -> Drive:
    imu = _without_wrap_errors(_table(folder / "RAW_ACCELEROMETERS.txt", (-1,)))
    fixes = _table(folder / "RAW_GPS.txt", (1, 2, 3, 7) if gps else (1,))  # km/h, fix, course
    first, last = max(imu[0, 0], fixes[0, 0]), imu[-1, 0]
    time = np.arange(np.ceil(first * RATE), np.floor(last * RATE)) / RATE
    yaw = np.interp(time, imu[:, 0], np.unwrap(imu[:, 1]))
    speed = fixes[np.searchsorted(fixes[:, 0], time + 1e-6) - 1, 1] / 3.6
    yaw_rate = lfilter(np.full(4, 0.25), 1, np.diff(yaw, prepend=yaw[0]) / PERIOD)
    if gps:
        positions, yaw = _gps_poses(time, yaw, speed, fixes)
    else:
        positions = reckoned_positions(time, yaw, speed)

    after = np.searchsorted(imu[:, 0], time).clip(1)
    unusable = (imu[after, 0] - imu[after - 1, 0] > MAX_GAP) | (speed < MIN_SPEED)
    usable = np.repeat(lfilter(np.ones(5), 1, unusable) == 0, 2)  # the average forgets in 4 ticks
    samples = driven(time, steering_for(yaw_rate, speed), positions, yaw, speed, yaw_rate)
    samples = [sample for sample, keep in zip(samples, usable, strict=True) if keep]
    samples += _lead_vehicle(folder)
    if lane_offset:
        lane = _table(folder / "PROC_LANE_DETECTION.txt", (1, 4)).tolist()
        samples += [LaneOffset(t, -right if state > 0 else np.nan) for t, right, state in lane]
    # On equal stamps the optional signals come first, so that the tick's state has them.
    samples.sort(key=lambda sample: (sample.time, not isinstance(sample, LaneOffset)))

    events = _table(folder / "EVENTS_LIST_LANE_CHANGES.txt", (1,)).tolist()
    labels = [
        LaneChange(t - HALF_MANOEUVRE, t + HALF_MANOEUVRE, -int(kind))
        for t, kind in events
        if abs(kind) == 1
    ]
    return Drive(folder.parent.name, folder.name, samples, labels)


def _lead_vehicle(folder: Path) -> list[Sample]:
    frames: list[Sample] = []
    for time, distance in _table(folder / "PROC_VEHICLE_DETECTION.txt", (1,)).tolist():
        ahead = np.array([[distance, 0.0]])[: int(distance > 0)]
        frames.append(Objects(time, False, (0,) * len(ahead), ahead, ahead[:, 1], ahead * np.nan))
    return frames
