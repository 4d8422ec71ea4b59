"""The data sets' loaders, on planted roads written in each one's layout."""

import json

import numpy as np
import pymap3d
from planted_roads import drive, road

from driver_tl_ros.evaluation.datasets import logs, r3, uah

BEND = road((200, 0), (400, 0.002), (200, 0), heading=1.0)
TRUE = np.array([state[:7] for state in drive(BEND, 20, time=0.0)])
TIME, ANGLE, X, Y, YAW, SPEED, YAW_RATE = TRUE.T
LATITUDE, LONGITUDE, _ = pymap3d.enu2geodetic(X, Y, 0, *uah.ORIGIN, 0)


def loaded(drives):
    (only,) = drives
    return np.array([state[:7] for state in only.states()]), only.states()


def test_uah_s_fixes_are_carried_forward_from_the_past_alone(tmp_path):
    trip = tmp_path / "D1/1-SECONDARY"
    trip.mkdir(parents=True)
    np.savetxt(trip / "RAW_ACCELEROMETERS.txt", np.c_[TIME, YAW - 2.5])  # the phone has no north
    for name in ("PROC_VEHICLE_DETECTION.txt", "EVENTS_LIST_LANE_CHANGES.txt"):
        (trip / name).touch()
    fixes = np.c_[
        TIME, 3.6 * SPEED, LATITUDE, LONGITUDE, np.zeros((len(X), 3)), 90 - np.degrees(YAW)
    ]
    fixes = fixes[::10]
    fixes[:, 7] %= 360

    def states():
        np.savetxt(trip / "RAW_GPS.txt", fixes)
        return loaded(uah.load(tmp_path, road="SECONDARY", gps=True))[0]

    given = states()
    assert np.allclose(given[:, 2:5], TRUE[: len(given), 2:5], atol=0.1)
    fixes[20:, 2] += 0.001
    assert np.array_equal(states()[:200], given[:200]) and states()[200, 3] > given[200, 3] + 100


def test_r3_s_conventions_are_turned_left_positive(tmp_path):
    folder = tmp_path / "expert/scenario_001/data"
    folder.mkdir(parents=True)
    lanes = [{"c0": c0, "c1": 0.0, "c2": -0.001, "c3": 0.0} for c0 in (-2.0, 1.0)]
    for n in range(150):
        frame = {"x": LATITUDE[n], "y": LONGITUDE[n], "theta": np.pi / 2 - YAW[n], "v": 20.0}
        frame |= {"omega": YAW_RATE[n], "lanes": lanes, "objects": []}
        (folder / f"{n:06}.json").write_text(json.dumps(frame))
    given, states = loaded(r3.load(tmp_path))
    assert np.allclose(given, TRUE[:150] - [0, 0, X[0], Y[0], 0, 0, 0], atol=0.01)
    assert np.allclose(states[-1].road.points[-1], (80, 6.9)) and states[-1].lane_offset == -0.5


def test_a_log_without_a_yaw_rate_is_reckoned_from_its_steering(tmp_path):
    table = np.c_[TIME, ANGLE, SPEED]
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="time,steering,speed", comments="")
    assert np.allclose(loaded(logs.load(tmp_path))[0][:, 4], YAW - 1.0, atol=0.01)
