"""Traffic as seen from a moving car, for the trajectory predictor's starting weights."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.samples import PERIOD, RATE, Array, Navigation, Sample
from driver_tl_ros.trajectory.tracking.frames import Frame, FrameBuilder
from driver_tl_ros.trajectory.tracking.observer import labelled_windows
from driver_tl_ros.trajectory.tracking.windows import HORIZON, Windows, as_pairs, as_points
from simulation.course import Course
from simulation.geometry import winding
from simulation.noise import drift
from simulation.perception import Actor, Tracker, lasting_noise, perceive
from simulation.sites import SITES, run_traffic
from simulation.tracks import Track

LAYOUTS = 30  # of each kind of road
DRIVES = 4  # through each layout's traffic, each in another of its vehicles, with other sensors
SECONDS = 100  # of traffic
LONGEST = 450  # frames of one drive
STRIDE = 4
SCALE_ERROR = 0.025  # of odometry; KITTI's visual odometry is about 0.03 long
KNOWN_ROAD = 0.35  # of the drives


def _town(rng: np.random.Generator) -> Course:
    course, speed, per_hour = Course("town"), rng.uniform(7, 15), rng.uniform(100, 220)
    for index in range(3):
        course.road(winding(rng, rng.uniform(120, 260), 0.9 * speed**2, 0.4), 1, speed, True, 150)
        if not index:
            course.feed(2 * per_hour)
        kind = rng.choice(["traffic_light", "priority", "allway_stop", "roundabout"])
        exit_ = int(rng.integers(2)) * (-1) ** index
        if kind == "roundabout":
            course.roundabout(rng.uniform(10, 22), exit_, per_hour)
        else:
            course.junction(str(kind), exit_, per_hour)
    course.road([(120, 0)], 1, speed, True, 150)
    course.drain(3 * per_hour)
    return course


def _open_road(rng: np.random.Generator, speeds: tuple[int, int], lanes: tuple[int, int]) -> Course:
    """Stretches with different limits, so that platoons slow down and speed up."""
    course, count, top = Course("open road"), int(rng.integers(*lanes)), rng.uniform(*speeds)
    per_hour, radius = count * rng.uniform(450, 1000), rng.choice([0.8, 2, 4, 10]) * top**2
    for index in range(4):
        speed = top * rng.uniform(0.7 if top < 25 else 0.85, 1)
        length = rng.uniform(12, 24) * top
        bends = winding(rng, length, radius, rng.uniform(0.1, 0.5))
        if index % 2:  # one long arc, which a winding road never has
            bends = [(length, np.clip(length / radius * rng.normal(0, 0.6), -0.6, 0.6))]
        course.road(bends, count, speed, top < 25, 300)
        if not index:
            course.feed(per_hour)
    course.drain(4 * per_hour)
    return course


ROADS: dict[str, Callable[[np.random.Generator], Course]] = {
    "town": _town,
    "side_street": _town,
    "signals": SITES["signals"][0],
    "country": lambda rng: _open_road(rng, (13, 25), (1, 2)),
    "avenue": lambda rng: _open_road(rng, (11, 21), (2, 4)),
    "motorway": lambda rng: _open_road(rng, (25, 37), (2, 4)),
    "merge": SITES["motorway_merge"][0],
    "congestion": SITES["congestion"][0],
}


def road_windows(road: str, layouts: int = LAYOUTS) -> Windows:
    """Labelled windows from drives on one kind of road."""
    parts = []
    for number in range(layouts):
        rng = np.random.default_rng([3, list(ROADS).index(road), number])
        tracks = run_traffic(ROADS[road](rng), np.inf, SECONDS, rng)
        clock, mirrored = _uneven_clock(rng), number % 2 == 1
        actors = [_actor(track, clock, mirrored, rng) for track in tracks]
        lengths = np.array([np.abs(np.diff(each.points)).sum() for each in actors]) ** 2
        for own in rng.choice(len(actors), DRIVES, replace=False, p=lengths / lengths.sum()):
            parts.append(_drive(actors[own], actors[:own] + actors[own + 1 :], road, rng))
    return Windows.join(parts)


def parked_cars(ego: Array, traffic: Sequence[Actor], rng: np.random.Generator) -> list[Actor]:
    """Cars beside the poses `ego` (frames, 3), where no traffic passes, seen from frame 0."""
    passed = np.concatenate([ego[:, :2], *(as_pairs(each.points[::2]) for each in traffic)])
    points, lanes = ego[:, 0] + 1j * ego[:, 1], cKDTree(passed)
    along = np.abs(np.diff(points, prepend=points[0])).cumsum()
    cars, share = [], rng.uniform(0.1, 0.6)
    for frame in np.searchsorted(along, np.arange(0, along[-1], 6.0)):
        aside = rng.choice([-2.6, -2.6, 5.8, 2.8, rng.uniform(-16, 16)]) + rng.normal(0, 0.25)
        point = points[frame] + 1j * aside * np.exp(1j * ego[frame, 2])
        yaw = ego[frame, 2] + rng.choice([0, 0, 2, 1]) * np.pi / 2 + rng.normal(0, 0.05)
        if rng.random() < share and lanes.query([point.real, point.imag])[0] > 2.1:
            cars.append(Actor(0, np.full(len(ego), point), np.full(len(ego), yaw), (4.4, 1.8)))
    return cars


def _uneven_clock(rng: np.random.Generator) -> Array:
    """SUMO's frame at each of ours. Real traffic speeds up and slows down for many seconds."""
    swing = rng.uniform(0.03, 0.2) * drift(2 * SECONDS * RATE, rng.uniform(35, 70), rng)
    clock = np.exp(swing).cumsum()
    return np.asarray(clock[clock < SECONDS * RATE])


def _actor(track: Track, clock: Array, mirrored: bool, rng: np.random.Generator) -> Actor:
    """Real drivers also hold their gaps less evenly than SUMO's, so each runs early and late."""
    ticks = track.first + np.arange(len(track.yaws))
    speeds = np.interp(clock, ticks, gaussian_filter1d(track.speeds, 30))
    seconds = rng.uniform(0.3, 5) / (speeds + 8)
    when = clock + RATE * seconds * drift(len(clock), rng.uniform(30, 55), rng)
    kept = np.flatnonzero((when >= ticks[0]) & (when <= ticks[-1]))
    points = np.interp(when[kept], ticks, as_points(track.positions))
    yaws = np.interp(when[kept], ticks, track.yaws)
    if mirrored:  # half the traffic keeps left
        points, yaws = points.conj(), -yaws
    return Actor(int(kept.min(initial=len(clock))), points, yaws, track.size)


def _drive(own: Actor, others: Sequence[Actor], road: str, rng: np.random.Generator) -> Windows:
    start = int(rng.integers(max(len(own.points) - LONGEST, 1)))
    ego = np.column_stack([as_pairs(own.points), own.yaws])[start:]
    actors = [replace(each, first=each.first - own.first - start) for each in others]
    if road == "side_street" or (road in ("town", "avenue", "country") and rng.random() < 0.4):
        actors += parked_cars(ego[:LONGEST], actors, rng)
    scale = SCALE_ERROR * rng.normal() * rng.choice([0.2, 1.3]) + 0.004j * rng.normal()
    samples: list[Sample] = []
    for pose, objects in zip(
        _navigation(ego[:LONGEST], scale, rng),
        perceive(ego[:LONGEST], actors, Tracker.draw(rng), rng),
        strict=True,
    ):
        samples += [pose, objects]
    builder = FrameBuilder()
    frames = [frame for sample in samples for frame in builder.add(sample)]
    known = _with_road(frames, ego, rng) if rng.random() < KNOWN_ROAD else frames
    windows = labelled_windows(known, STRIDE).windows
    # A standing vehicle's label gets a drift that its past does not show. The network then keeps
    # it in place, with a spread that allows for drift.
    standing = np.abs(windows.future[:, -1:]) < 4
    other = SCALE_ERROR * 0.7 * (rng.normal(size=(len(windows), 2)) @ [[1], [0.3j]])
    windows.future[:] += standing * (other - scale) * windows.ego[:, 1:2] * HORIZON
    return windows


def _navigation(ego: Array, scale: complex, rng: np.random.Generator) -> list[Navigation]:
    count, true = len(ego), ego[:, 0] + 1j * ego[:, 1]
    velocities = np.gradient(true) * RATE
    late = rng.normal(0, 0.02) + (rng.random() < 0.2) * rng.integers(2, size=count) * 0.05
    points = true * (1 + scale) - late * velocities
    points += rng.uniform(0, 0.25) * (drift(count, 25, rng) + 1j * drift(count, 25, rng))
    yaws = (
        ego[:, 2]
        + rng.normal(0, 0.004)
        + rng.uniform(0, 0.003) * lasting_noise(count, 1.0, rng).real
    )
    speeds = np.abs(velocities) * (1 + scale.real) + rng.normal(0, 0.05, count)
    columns = np.arange(count) * PERIOD, points.real, points.imag, yaws, speeds
    return [
        Navigation(*row) for row in np.column_stack([*columns, np.gradient(yaws) * RATE]).tolist()
    ]


def _with_road(frames: Sequence[Frame], ego: Array, rng: np.random.Generator) -> Iterator[Frame]:
    """With the road that the car goes on to drive, as a map or a lane camera would give it."""
    along = np.abs(np.diff(ego[:, 0] + 1j * ego[:, 1])).cumsum()
    distance = np.linspace(0, rng.choice([60, 120, 200]), 21)
    errors = rng.uniform(0, 0.06) * lasting_noise(len(ego), 1.5, rng).real
    confidence = rng.uniform(0.6, 1)
    for frame in frames:
        index = min(round(frame.time * RATE), len(along) - 1)
        places = along[index] + distance
        turn = np.interp(places, along, ego[1:, 2]) - ego[index + 1, 2]
        turn += errors[index] * distance / distance[-1]
        sure = confidence * (places < along[-1])
        yield frame._replace(road=RoadAhead(distance, turn, sure, RoadSource.PATH))
