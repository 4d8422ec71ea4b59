"""What each tracked object is, and which of them are predicted."""

from __future__ import annotations

import cmath

import numpy as np

from driver_tl_ros.samples import Array, Navigation, ObjectClass
from driver_tl_ros.trajectory.tracking.frames import Frame

# These follow from the sizes and speeds of road users, and were not tuned on data.
VOTE_MEMORY = 0.9  # per message, so that one misclassified frame changes nothing
POST = 1.2  # m; nothing smaller than this each way is a vehicle at rest
CYCLE = 2.3, 0.95  # m, the greatest length and width
VEHICLE = 2.5, 1.2, 3.2  # m, the least length, and the least and greatest width
WALKED, DRIVEN = (1.2, 0.8), (2.0, 2.5)  # m from the first detection, at this many m/s
RUNNING, CYCLING = 3.5, 11.0  # m/s, the fastest
BODY = 2.2, 1.0  # m ahead of the car's origin, and beside or behind it: inside the car itself
CLOSE = 4.0, 5.0  # no other vehicle is within this many m ahead or behind at this many m/s
CORRIDOR = 1.6  # m to each side of the car's path
REVERSING = 0.1  # m/s
STANDING_ASIDE = 100.0  # m added to the distance of a standing object outside that corridor

_VOTES = np.eye(len(ObjectClass), dtype=np.float32)
_VOTES[ObjectClass.UNSTATED] = 0


def is_vehicle(classes: Array) -> Array:
    return classes < ObjectClass.CYCLIST.value


def _from_the_car(frame: Frame) -> Array:
    ego = frame.ego or Navigation(0, 0, 0, 0, 0, 0)
    return (frame.points - complex(ego.x, ego.y)) * cmath.rect(1, -ego.yaw)


def in_the_way(frame: Frame, curvature: float) -> Array:
    """Whether (n,) each outline reaches into the corridor that the car is heading for."""
    places, reach = _from_the_car(frame), 0.0
    if frame.ego and frame.sizes is not None and frame.reports is not None:
        facing = frame.reports[:, 1] * cmath.rect(1, -frame.ego.yaw)
        length, width = frame.sizes.T
        reach = np.fmax(length * np.abs(facing.imag), np.fmax(width, 0)) / 2
    aside = np.abs(places.imag - curvature * places.real**2 / 2)
    reversing = frame.ego is not None and frame.ego.speed < -REVERSING
    return ((places.real < 0) == reversing) & (aside < CORRIDOR + reach)


def classify(table: Array, rows: Array, frame: Frame, curvature: float) -> Array:
    """Each detection's ObjectClass (n,), from its track's stated class, size and motion."""
    speed = np.abs(table["velocity"][rows]) * (table["span"][rows] > 0.25)
    distance = np.abs(frame.points - table["start"][rows])
    driven = table["driven"][rows] | ((distance > DRIVEN[0]) & (speed > DRIVEN[1]))
    table["driven"][rows] = driven
    classes = np.zeros(len(rows), np.intp)
    if frame.classes is not None:
        votes = table["votes"][rows] = VOTE_MEMORY * table["votes"][rows] + _VOTES[frame.classes]
        classes = votes.argmax(1)
    length, width = np.full((2, len(rows)), np.nan) if frame.sizes is None else frame.sizes.T

    clutter = classes == ObjectClass.CLUTTER.value
    narrow = (classes == ObjectClass.UNSTATED.value) & (length < CYCLE[0]) & (width < POST)
    if narrow.any():
        walked = table["walked"][rows] | ((distance > WALKED[0]) & (speed > WALKED[1]))
        table["walked"][rows] = walked
        small = narrow & (length < POST)
        classes[narrow & (width < CYCLE[1]) & (speed < CYCLING)] = ObjectClass.CYCLIST
        # A radar gives a car the size of its reflection, so only a slow one is a pedestrian.
        classes[small] = np.where(speed < RUNNING, ObjectClass.PEDESTRIAN, 0)[small]
        classes[small & ~walked] = ObjectClass.CLUTTER
    if clutter.any():  # perception often fails to classify a distant vehicle
        misfit = (length < VEHICLE[0]) | (width < VEHICLE[1]) | (width > VEHICLE[2])
        classes[clutter & driven & ~misfit] = ObjectClass.UNSTATED
    # Whatever is in the car's way is an obstacle, and may be a stopped car.
    if (ignored := classes == ObjectClass.CLUTTER.value).any():
        classes[ignored & in_the_way(frame, curvature)] = ObjectClass.UNSTATED
    return classes


def relevant(
    table: Array, rows: Array, frame: Frame, classes: Array, limit: int, curvature: float
) -> Array:
    """At most `limit` detections to predict, in order. Clutter and the car itself are not."""
    wanted, ego = classes != ObjectClass.CLUTTER.value, frame.ego
    if ego is None:
        return np.flatnonzero(wanted)
    places = _from_the_car(frame)
    inside = (places.real < BODY[0]) & (places.real > -BODY[1])
    if abs(ego.speed) > CLOSE[1]:
        inside |= (np.abs(places.real) < CLOSE[0]) & is_vehicle(classes)
    inside &= np.abs(places.imag) < BODY[1]
    if inside.any():  # traffic may pass through a fixed sensor's origin, but it does not rest there
        wanted &= ~inside | (table["driven"][rows] & (not frame.driven))
    chosen = np.flatnonzero(wanted)
    if len(chosen) <= limit:
        return chosen

    places, rows, ahead = places[chosen], rows[chosen], in_the_way(frame, curvature)[chosen]
    moving = table["driven"][rows] | ~is_vehicle(classes[chosen])
    cost = np.abs(places) * np.where(ahead, 0.25, 1) + STANDING_ASIDE * ~(moving | ahead)
    return np.sort(chosen[cost.argsort(kind="stable")[:limit]])
