"""Remembered roads at scale: the file of 10,000 km, and the cost of a tick.

    python -m benchmarks.roads [KILOMETRES]

The roads are simulated: trips of 20 km that wind at random, with a gyro's noise.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from benchmarks.timing import cost, fastest
from driver_tl_ros.road.roads import LINK, MAX_PASSES, TURN_UNIT, Roads, RoadsFile, read, write
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import PERIOD, Array, State

TRIP = 20_000  # m
REGION = 200_000  # m
SPEED = 20  # m/s
OPEN = "from driver_tl_ros.road.saving import open_tracker; open_tracker({!r}, False)"


def trip(seed: int) -> tuple[Array, Array]:
    """The turn over each metre, and the position at its start."""
    random = np.random.default_rng(seed)
    turns = uniform_filter1d(random.normal(0, 0.03, TRIP), 200) + random.normal(0, 1e-4, TRIP)
    start = complex(*random.uniform(0, REGION, 2))
    return turns, start + np.exp(1j * turns.cumsum()).cumsum()


def as_roads(turns: Array, places: Array) -> Roads:
    stored = np.rint(turns / TURN_UNIT).astype(np.int16).reshape(-1, LINK)
    return Roads(places[::LINK].round(2), stored, np.arange(len(stored)) == 0)


def tick_cost(roads: Roads, seed: int) -> str:
    turns, places = (each[:: round(SPEED * PERIOD)].tolist() for each in trip(seed))
    places = [place + 2 + 2j for place in places]  # or it would be the same recording
    states = [
        State(n * PERIOD, 0.0, place.real, place.imag, 0.0, SPEED, SPEED * turn)
        for n, (turn, place) in enumerate(zip(turns, places, strict=True))
    ]
    trackers = [RoadTracker(roads) for _ in range(3)]
    seconds, known = fastest(lambda: sum(map(bool, map(trackers.pop().update, states))), 3)
    return f"{seconds / len(states) * 1e6:.0f} us, with a road in {known / len(states):.0%} of them"


def main(kilometres: int = 10_000) -> None:
    trips = kilometres * 1000 // TRIP
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "roads.npz"
        # Before this process grows: a child's peak memory counts its parent's at the fork.
        cost("-c", f"from benchmarks.roads import make; make({trips}, {str(path)!r})")
        without, with_file = (cost("-c", OPEN.format(name)) for name in ("", str(path)))
        print(f"{kilometres:,} km: {path.stat().st_size / 1e6:.0f} MB on disk")
        print(f"Loading: {with_file[0] - without[0]:.2f} s of CPU")
        print(f"Peak memory: {with_file[1]:.0f} MB, of which {without[1]:.0f} MB without the file")
        roads, new = read(path), as_roads(*trip(trips))
        print(f"Adding a trip: {fastest(lambda: RoadsFile(path).save(new), 1)[0]:.1f} s of CPU")
    print(f"A tick on an unknown road: {tick_cost(roads, trips + 1)}")
    print(f"A tick on one earlier pass: {tick_cost(roads, 0)}")
    print(f"A tick on {MAX_PASSES}: {tick_cost(Roads.joined([new] * MAX_PASSES), trips)}")


def make(trips: int, path: str) -> None:
    write(Roads.joined(as_roads(*trip(seed)) for seed in range(trips)), Path(path))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
