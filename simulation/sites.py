"""Traffic at fixed sites, as a drone would see it, in the INTERACTION data set's CSV columns."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import libsumo
import numpy as np

from driver_tl_ros.samples import RATE
from driver_tl_ros.signals.timeline import wrapped
from simulation.course import Course
from simulation.geometry import winding
from simulation.sumo_run import TrackRecorder, running
from simulation.tracks import Track

COLUMNS = "track_id,frame_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad,length,width"
RECORDINGS = 8  # of each site, each with a geometry of its own
DURATION = 150  # seconds of each
WARM_UP = 90.0
MARGIN = 25.0  # metres recorded beyond the view, so that tracks are well smoothed at its rim
# Vehicles per hour and lane on each arm at which queues begin to grow.
CAPACITY = {
    "traffic_light": 280,
    "allway_stop": 250,
    "priority": 170,
    "priority_stop": 150,
    "roundabout": 330,
}


def _crossing(rng: np.random.Generator, kinds: tuple[str, ...], radii: tuple[int, int]) -> Course:
    course, kind = Course("crossing"), str(rng.choice(kinds))
    lanes, speed = int(rng.integers(1, 3)) if kind == "traffic_light" else 1, rng.uniform(8, 15)
    per_hour, skew = rng.uniform(0.55, 1) * CAPACITY[kind] * lanes, rng.uniform(-0.3, 0.3)
    course.road([(60, 0), (50, rng.uniform(-0.3, 0.3)), (30, 0)], lanes, speed, True, per_hour)
    course.feed(per_hour)
    if kind == "roundabout":
        course.roundabout(rng.uniform(*radii), 0, per_hour, skew)
    else:
        course.junction(kind, 0, per_hour, skew)
    course.road([(30, 0), (50, rng.uniform(-0.3, 0.3)), (60, 0)], lanes, speed, True, per_hour)
    course.drain(per_hour)
    return course


def _street(rng: np.random.Generator) -> Course:
    course, lanes, speed = Course("street"), int(rng.integers(2, 4)), rng.uniform(9, 19)
    course.road(winding(rng, 700, 0.7 * speed**2, 0.5), lanes, speed, True, 400 * lanes)
    course.feed(400 * lanes)
    course.landmarks.append(course.middle)
    course.drain(400 * lanes)
    return course


def _merge(rng: np.random.Generator, speeds: tuple[int, int], per_lane: float) -> Course:
    course, lanes, speed = Course("merge"), int(rng.integers(1, 4)), rng.uniform(*speeds)
    course.road(winding(rng, 400, 1.5 * speed**2, 0.2), lanes, speed)
    course.feed(per_lane * lanes)
    course.on_ramp(rng.uniform(300, 550), merge=rng.uniform(7, 10) * speed)
    course.road([(300, 0)], lanes, speed)
    course.drain(1)
    return course


def _congestion(rng: np.random.Generator) -> Course:
    course, lanes = Course("congestion"), int(rng.integers(2, 4))
    course.road(winding(rng, 400, 900, 0.1), lanes, 24.0)
    course.feed(1500 * lanes)
    course.landmarks.append(course.pose)
    course.road([(120, 0)], lanes, 24.0)
    course.on_ramp(rng.uniform(400, 700), merge=120)  # it sends stop-and-go waves upstream
    course.road([(150, 0)], lanes, rng.uniform(8, 16))
    course.drain(1)
    return course


# Each site's layout, and the radius of the view in metres.
SITES: dict[str, tuple[Callable[[np.random.Generator], Course], float]] = {
    "signals": (partial(_crossing, kinds=("traffic_light",), radii=(0, 0)), 60),
    "all_way_stop": (partial(_crossing, kinds=("allway_stop",), radii=(0, 0)), 55),
    "give_way": (partial(_crossing, kinds=("priority", "priority_stop"), radii=(0, 0)), 60),
    "small_roundabout": (partial(_crossing, kinds=("roundabout",), radii=(8, 14)), 55),
    "large_roundabout": (partial(_crossing, kinds=("roundabout",), radii=(15, 28)), 70),
    "street": (_street, 110),
    "town_merge": (partial(_merge, speeds=(8, 15), per_lane=600), 90),
    "motorway_merge": (partial(_merge, speeds=(20, 33), per_lane=850), 190),
    "congestion": (_congestion, 80),
}


def run_traffic(
    course: Course, reach: float, seconds: int, rng: np.random.Generator
) -> list[Track]:
    """The vehicles within `reach` of the course's first landmark."""
    x, y, _ = (course.landmarks or [course.middle])[0]
    recorder = TrackRecorder(reach, rng)
    with running(course.network, rng, WARM_UP):
        for _ in range(seconds * RATE):
            recorder.step((x, y))
            libsumo.simulationStep()
    return list(recorder.tracks().values())


def record(site: str, rng: np.random.Generator, path: Path, duration: int = DURATION) -> None:
    layout, view = SITES[site]
    course = layout(rng)
    x, y, _ = course.landmarks[0]
    tracks = run_traffic(course, view + MARGIN, duration, rng)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS.split(","))
        for number, track in enumerate(tracks, 1):
            seen = np.linalg.norm(track.positions - (x, y), axis=1) < view
            writer.writerows(_rows(number, track, np.flatnonzero(seen).tolist()))


def _rows(number: int, track: Track, indices: list[int]) -> Iterable[list[object]]:
    velocities = np.gradient(track.positions, axis=0) * RATE
    values = np.column_stack([track.positions, velocities, [wrapped(yaw) for yaw in track.yaws]])
    for i, row in zip(indices, values[indices].round(3).tolist(), strict=True):
        frame = track.first + i + 1
        yield [number, frame, frame * 1000 // RATE, "car", *row, *track.size]
