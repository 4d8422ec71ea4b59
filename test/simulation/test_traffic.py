import numpy as np
import pytest
from scipy.spatial import KDTree

pytest.importorskip("libsumo", reason="the simulator's packages are for development only")

from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.samples import RATE, Objects, RoadLine
from simulation import drives, routes, sites
from simulation.course import Course
from simulation.journey import travel
from simulation.network import LANE_WIDTH
from simulation.sensors import EPOCH, Sensors


def street_drive(seed, per_hour=1500, road=None):
    course = Course("street")
    course.road([(900, 0)], 3, 14.0)
    course.feed(per_hour)
    course.drain(per_hour)
    rng = np.random.default_rng(seed)
    return drives.simulate(course, drives.DEMO_STYLE, drives.DEMO_CAR, Sensors(road=road), rng)


def test_the_recorded_lane_changes_are_those_that_the_car_made():
    drive = street_drive(0)
    motion, changes = drive.motion, drive.journey.lane_changes
    changes = [change for change in changes if change.end + 1.5 < motion.times[-1]]
    assert len(changes) >= 2
    for start, end, direction in changes:
        before, after = np.interp([start - 1.5, end + 1.5], motion.times, motion.poses[:, 1])
        assert after - before == pytest.approx(3.5 * direction, abs=0.9)


def test_the_driver_pulls_out_only_behind_a_vehicle_that_the_objects_show():
    drive = street_drive(0)
    scenes = [each for each in drive.samples if isinstance(each, Objects)]
    starts = [start for start, _, direction in drive.journey.lane_changes if direction > 0]
    assert starts
    for start in starts:
        x, y = next(each for each in scenes if each.time > EPOCH + start - 1).positions.T
        assert ((x > 0) & (np.abs(y) < LANE_WIDTH / 2 + 1)).any()
    assert not [each for each in street_drive(0, 1).journey.lane_changes if each.direction > 0]


@pytest.mark.parametrize("road", [RoadSource.CAMERA, RoadSource.PATH])
def test_the_road_line_does_not_foretell_a_lane_change(road):
    drive = street_drive(0, road=road)
    lines = [s for s in drive.samples if isinstance(s, RoadLine) and len(s.points) > 10]
    assert drive.journey.lane_changes and len(lines) > 40
    for line in lines:
        x, y = line.points[:25].T
        assert np.abs(y - np.polyval(np.polyfit(x, y, 1), x)).max() < 0.3


@pytest.mark.parametrize("kind", ["hills", "town"])
def test_a_fork_keeps_to_the_course_and_then_leaves_it(kind):
    first, second = (
        travel(
            routes.SOURCE_COURSES[kind](np.random.default_rng(3), fork),
            drives.DEMO_STYLE,
            np.random.default_rng(int(fork)),
        ).ego.positions
        for fork in (False, True)
    )
    apart = KDTree(first).query(second)[0]
    assert apart[50 : len(apart) // 2].max() < 1.5 * LANE_WIDTH
    assert apart[-1] > 100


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
