"""The courses that the simulated drivers take."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import fsolve

from driver_tl_ros.samples import Array
from simulation.course import SLIP_TURN, Course
from simulation.geometry import Bend, hill_bends, winding

STREET, DISTRICT, MOTORWAY = 14.0, 10.0, 29.0  # speed limits, m/s
BEFORE_THE_START = np.array([-20.0, 0.0, -2 * math.pi])  # after one clockwise round


def demo_course() -> Course:
    """A street, roundabouts, a ring motorway with two merges, and the same street again."""
    rng = np.random.default_rng([0, 7])  # a street from whose end the motorway's bends are gentle
    street, skews = winding(rng, 1400, 260, 0.45), rng.uniform(-0.15, 0.15, 4)
    turns = fsolve(
        lambda turns: _demo_round(street, skews, turns).pose - BEFORE_THE_START, [-1.0] * 3
    )
    course = _demo_round(street, skews, turns)
    course.come_round()
    return course


def _demo_round(street: list[Bend], skews: Array, turns: Array) -> Course:
    """`turns` are those of the motorway's three long bends, which decide where the round ends."""
    course = Course("street")
    course.road(street, 3, STREET, oncoming=True, own=1500)
    course.leave(1900)
    course.begin("roundabouts")
    for radius, exit_, skew in zip((15, 12, 18, 13), (-1, 0, 1, -1), skews, strict=True):
        course.road([(70, 0)], 1, DISTRICT, oncoming=True)
        course.roundabout(radius, exit_, 170, skew)
    course.road([(120, 0)], 1, STREET)
    course.begin("motorway")
    course.join(3, MOTORWAY, 3900, merge=260)
    course.road([(40, 0), (660, turns[0]), (60, 0)], 3, MOTORWAY)
    course.on_ramp(450, merge=300)
    course.road([(40, 0), (720, turns[1]), (120, 0), (520, turns[2]), (60, 0)], 3, MOTORWAY)
    course.leave(4000)
    course.road([(60, -SLIP_TURN)], 1, STREET)
    course.begin("street")
    course.join(3, STREET, 2000, merge=100)
    return course


def hills_course(rng: np.random.Generator, fork: bool = False) -> Course:
    """Five minutes of winding road. With `fork`, the last third is another road."""
    course, speed, radius = Course("hills"), rng.uniform(14, 22), rng.uniform(0.5, 1.0)
    course.road([(150, 0)], 1, speed)
    course.feed(120)
    course.hill_road(hill_bends(rng, 160 * speed, radius * speed**2), speed, rng.uniform(1.8, 2.8))
    course.junction("priority", -int(fork), 20)
    rng = rng.spawn(2)[fork]
    course.hill_road(hill_bends(rng, 70 * speed, radius * speed**2), speed, rng.uniform(1.8, 2.8))
    course.drain(120)
    return course


def town_course(rng: np.random.Generator, fork: bool = False) -> Course:
    """An avenue, and streets with four junctions. With `fork`, the route turns off at the third."""
    course, speed = Course("avenue"), rng.uniform(11, 20)
    course.road(winding(rng, 110 * speed, 5 * speed**2, 0.15), 2, speed, oncoming=True, own=300)
    course.feed(700)
    course.leave(700)
    course.begin("town")
    side = int(rng.choice([-1, 1]))
    exits = [side, int(rng.choice([0, -side])), -side if fork else 0, int(rng.integers(-1, 2))]
    kinds = rng.permutation(["traffic_light", "allway_stop", "priority", "roundabout"])
    for kind, exit_ in zip(kinds, exits, strict=True):
        speed, skew = rng.uniform(6, 14), rng.uniform(-0.2, 0.2)
        bends = winding(rng, 160 + 18 * speed, speed**2 * rng.uniform(0.7, 4), 0.4)
        course.road(bends, 1, speed, oncoming=True)
        if kind == "roundabout":
            course.roundabout(rng.uniform(10, 22), exit_, 80, skew)
        else:
            course.junction(kind, exit_, 60, skew)
    course.road([(200, 0)], 1, speed, oncoming=True)
    return course


def motorway_course(rng: np.random.Generator, fork: bool = False) -> Course:
    """Five minutes of long bends. With `fork`, the route takes an exit after four."""
    course, speed, lanes = Course("motorway"), rng.uniform(20, 32), int(rng.integers(2, 4))
    radius = rng.uniform(1.0, 2.5) * speed**2
    course.road([(150, 0)], 1, 0.6 * speed)
    course.join(lanes, speed, 400 * lanes, merge=280)
    course.road(winding(rng, 220 * speed, radius, 0.35), lanes, speed)
    if fork:
        course.leave(400 * lanes)
        course.hill_road(hill_bends(rng, 500, 150), 0.6 * speed, 2.0)
    else:
        course.road(winding(rng, 60 * speed, radius, 0.35), lanes, speed)
        course.drain(400 * lanes)
    return course


def overtaking_course(rng: np.random.Generator) -> Course:
    """Twelve minutes of three lanes, for a driver in a hurry to make some thirty lane changes."""
    course, speed = Course("open road"), rng.uniform(STREET, MOTORWAY)
    course.road(winding(rng, 900 * speed, 3 * speed**2, 0.25), 3, speed)
    course.feed(1500)
    course.drain(1500)
    return course


SOURCE_COURSES: dict[str, Callable[[np.random.Generator, bool], Course]] = {
    "hills": hills_course,
    "town": town_course,
    "motorway": motorway_course,
}
