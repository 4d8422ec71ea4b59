"""A scene to its futures, beside Social-STGCNN: python -m benchmarks.trajectory_latency

The traffic is synthetic: vehicles on concentric rings, for long enough to fill the trails.
Message conversion and publishing are not included.
"""

from __future__ import annotations

import time

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.evaluation.papers.stgcnn import SocialStgcnn
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import PERIOD, Navigation, Objects, Scene
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.observer import labelled_windows
from driver_tl_ros.trajectory.tracking.windows import as_pairs, as_points

TICKS, TIMED = 2500, 500


def scenes(count: int) -> list[Scene]:
    rng = np.random.default_rng(0)
    radius, phase = 30 + 4 * (np.arange(count) % 5), rng.uniform(0, 2 * np.pi, count)
    unknown = np.full((count, 2), np.nan)
    made = []
    for now in PERIOD * np.arange(TICKS):
        points = as_pairs(radius * np.exp(1j * (phase + 9 * now / radius)))
        points = points + rng.normal(0, 0.05, points.shape)
        objects = Objects(float(now), True, tuple(range(count)), points, unknown[:, 0], unknown)
        made.append(Scene(objects, Navigation(float(now), 0, 0, 0, 0, 0)))
    return made


def measure(count: int) -> list[Cell]:
    predictor, traffic = TrajectoryPredictor(), scenes(count)
    predictor.pause(True)  # updates run in another process in the car
    times = []
    for scene in traffic:
        start = time.process_time()
        predictor.update(scene.ego)
        predictor.update(scene.objects)
        times.append(time.process_time() - start)

    frames = [Frame(seen.time, seen.ids, as_points(seen.positions)) for seen, *_ in traffic[:70]]
    windows = labelled_windows(frames).windows[-count:]
    peer = SocialStgcnn(0)
    peer.predict(windows)
    start = time.process_time()
    for _ in range(100):
        peer.predict(windows)
    peer_time = (time.process_time() - start) / 100
    return [count, *(1e3 * np.percentile(times[-TIMED:], [50, 99])), 1e3 * peer_time]


if __name__ == "__main__":
    with threadpool_limits(1):
        rows = [measure(count) for count in (7, 50, 128)]
    columns = ["Vehicles", "Median", "p99", "Social-STGCNN, graph and network only"]
    title = "CPU ms from a scene to its futures: tracking, trails, network and scenario detection"
    Table("trajectory_latency", title, columns, rows).show()
