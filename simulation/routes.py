"""The courses that the simulated drivers take."""

from __future__ import annotations

import numpy as np

from simulation.course import SLIP_TURN, Course
from simulation.geometry import winding

STREET, DISTRICT, MOTORWAY = 14.0, 10.0, 29.0  # speed limits, m/s


def demo_course(rng: np.random.Generator) -> Course:
    """A street, roundabouts, a motorway with two merges, and a street like the first."""
    course = Course("street")
    course.road(winding(rng, 1400, 260, 0.45), 3, STREET, oncoming=True, own=1500)
    course.feed(2000)
    course.leave(1900)
    course.begin("roundabouts")
    for radius, exit_ in (15, 0), (12, 1), (18, 0), (13, -1):
        course.road([(70, 0)], 1, DISTRICT, oncoming=True)
        course.roundabout(radius, exit_, 170, skew=rng.uniform(-0.15, 0.15))
    course.road([(120, 0)], 1, STREET)
    course.begin("motorway")
    course.join(3, MOTORWAY, 3400, merge=260)
    course.road(winding(rng, 800, 1400, 0.2), 3, MOTORWAY)
    course.on_ramp(450, merge=300)
    course.road(winding(rng, 1200, 1400, 0.2), 3, MOTORWAY)
    course.leave(4000)
    course.road([(60, SLIP_TURN)], 1, STREET)
    course.begin("street")
    course.join(3, STREET, 1600, merge=100)
    course.road(winding(rng, 1300, 260, 0.45), 3, STREET, oncoming=True, own=1500)
    course.drain(1900)
    return course


def source_course(rng: np.random.Generator) -> Course:
    """A street, junctions, a winding country road and a motorway, all of random geometry."""
    course = Course("street")
    course.road(winding(rng, 1100, 400, 0.4), 2, rng.uniform(10, 17), oncoming=True, own=400)
    course.feed(800)
    course.leave(800)
    course.begin("town")
    side, speed = int(rng.choice([-1, 1])), rng.uniform(7, 11)
    course.road([(90, 0)], 1, speed, oncoming=True)
    course.junction("traffic_light", side, 150, skew=rng.uniform(-0.2, 0.2))
    course.road(winding(rng, 260, 30, 0.5), 1, rng.uniform(4, 7), oncoming=True)
    course.junction("allway_stop", -side, 100, skew=rng.uniform(-0.2, 0.2))
    course.road([(90, 0)], 1, speed, oncoming=True)
    course.roundabout(rng.uniform(10, 22), int(rng.integers(-1, 2)), 150)
    course.road([(60, 0)], 1, speed)
    course.begin("country road")
    for speed in rng.uniform(8, 12), rng.uniform(13, 21):
        course.road(winding(rng, 70 * speed, speed**2 / 2.5, 0.9), 1, speed)
    course.begin("motorway")
    speed = rng.uniform(24, 36)
    course.join(3, speed, 2200, merge=280)
    course.road(winding(rng, 100 * speed, 2.2 * speed**2, 0.25), 3, speed)
    course.drain(2200)
    return course


def overtaking_course(rng: np.random.Generator) -> Course:
    """Twelve minutes of three lanes in light traffic, for some thirty lane changes."""
    course, speed = Course("open road"), rng.uniform(STREET, MOTORWAY)
    course.road(winding(rng, 720 * speed, 3 * speed**2, 0.25), 3, speed, own=600)
    course.feed(1200)
    course.drain(1200)
    return course
