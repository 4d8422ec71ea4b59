import numpy as np
import pytest

from driver_tl_ros.overlay import panel, road
from driver_tl_ros.overlay.horizon import Horizon
from driver_tl_ros.samples import Navigation

TIMES = np.array([0.1, 0.3, 1.0, 2.0, 3.0])


def ramp(times):
    """The wheel turns left at 0.1 rad/s from 0.2 rad."""
    return Horizon(0.2, times, 0.2 + 0.1 * times[:, None] + [0, -0.01, 0.01])


@pytest.mark.parametrize("times", [TIMES, TIMES[:3]])
def test_the_path_follows_the_times_of_the_horizon(times):
    middle, *ribbons = road.steering_path(Navigation(0, 0, 0, 0, 10.0, 0.0), ramp(times), 0.02)
    end = times[-1]
    clothoid = 10.0 * end, 10.0**2 * 0.02 * 0.1 * (end + 0.1) ** 3 / 6
    assert middle.points[-1] == pytest.approx(clothoid, rel=0.02)
    assert all(len(each.points) for each in ribbons)


def test_the_wheel_shows_the_angle_half_a_second_ahead():
    assert "in 0.5 s +14.3 +/- 0.6 deg" in [each.text for each in panel.wheel(ramp(TIMES))]


def test_the_road_ahead_is_a_lane_round_its_line():
    angles = np.linspace(0, 2, 80)
    left, right = road.road_ahead(30 * np.column_stack([np.sin(angles), 1 - np.cos(angles)]))
    for border, radius in (left, 28.25), (right, 31.75):
        assert np.linalg.norm(border.points - (0, 30), axis=1) == pytest.approx(radius, abs=0.01)
    assert not road.road_ahead(np.array([]))


def test_the_panel_shows_only_the_values_that_there_are():
    values = {
        "road ahead": "path",
        "RMS error at 0.5 s (deg)": "nan",
        "hold-last-value at 0.5 s (deg)": "nan",
    }
    statuses = {
        "steering": panel.Status(True, "predicting", values),
        "steering learning": panel.Status(True, "paused", {"driver": "{ann}"}),
    }
    assert [each.text for each in panel.status(statuses)[1:]] == [
        "STEERING {ann}",
        "paused",
        "road ahead: path",
    ]
