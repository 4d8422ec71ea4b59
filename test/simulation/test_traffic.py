import numpy as np
import pytest

pytest.importorskip("libsumo", reason="the simulator's packages are for development only")

from driver_tl_ros.samples import RATE
from simulation import drives, sites
from simulation.course import Course


def street_drive(seed):
    course = Course("street")
    course.road([(700, 0)], 3, 14.0)
    course.feed(900)
    course.drain(900)
    return drives.simulate(course, drives.DEMO_STYLE, drives.DEMO_CAR, np.random.default_rng(seed))


def test_the_recorded_lane_changes_are_those_that_the_car_made():
    drive = street_drive(0)
    motion, changes = drive.motion, drive.journey.lane_changes
    changes = [change for change in changes if change.end + 1.5 < motion.times[-1]]
    assert len(changes) >= 2
    for start, end, direction in changes:
        before, after = np.interp([start - 1.5, end + 1.5], motion.times, motion.poses[:, 1])
        assert after - before == pytest.approx(3.5 * direction, abs=0.9)


def test_a_seed_gives_the_same_drive_again():
    first, again, other = (street_drive(seed).motion.angles[:2000] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("site", sites.SITES)
def test_every_site_has_traffic_that_cars_could_drive(site, tmp_path):
    path = tmp_path / "vehicle_tracks_000.csv"
    sites.record(site, np.random.default_rng(5), path, duration=40)
    rows = np.genfromtxt(path, delimiter=",", names=True)
    assert len(set(rows["track_id"])) >= 5
    same = (np.diff(rows["track_id"]) == 0) & (np.diff(rows["frame_id"]) == 1)
    velocities = rows["vx"] + 1j * rows["vy"]
    steps = np.diff(rows["x"] + 1j * rows["y"])
    assert np.abs(steps * RATE - velocities[1:])[same].max() < 0.5
    assert np.quantile(np.abs(np.diff(velocities))[same] * RATE, 0.99) < 4.5
    moving = np.abs(velocities) > 1
    assert np.abs(np.angle(velocities / np.exp(1j * rows["psi_rad"])))[moving].max() < 0.1
