import numpy as np
import pytest

from driver_tl_ros.adas.traffic_messages import CONFLICT_POINT
from driver_tl_ros.overlay import panel, road
from driver_tl_ros.overlay.panel import Horizon
from driver_tl_ros.parameters.inputs import Vehicle
from driver_tl_ros.samples import Navigation
from driver_tl_ros.steering.car_path import CarPath

TIMES = np.array([0.1, 0.3, 1.0, 2.0, 3.0])


def ramp(times):
    """The wheel turns left at 0.1 rad/s from 0.2 rad."""
    return Horizon(0.2, times, 0.2 + 0.1 * times[:, None] + [0, -0.01, 0.01])


NORTHWARDS = Navigation(0, 100.0, 200.0, np.pi / 2, 10.0, 0.0)


def test_the_path_is_drawn_from_the_car_and_widens_with_its_uncertainty():
    ahead = np.arange(1, 31) / 10
    places = np.column_stack([100 + 0 * ahead, 200 + 10 * ahead])
    std = np.column_stack([ahead, ahead / 3])
    path = CarPath(0.0, ahead, places, 0 * ahead + np.pi / 2, 0 * ahead + 10, std)
    middle, _, far = road.path(path, NORTHWARDS, 1.9)
    assert middle.points[-1] == pytest.approx((30, 0))
    assert far.points[:, 1].max() == pytest.approx(0.95 + 1.645, abs=0.01)


def test_the_car_is_drawn_with_its_outline():
    body, _ = road.car(Vehicle(front=4.0, rear=1.0, width=2.0))
    assert body.scale[:2] == (5.0, 2.0) and body.position[0] == 1.5


def test_only_a_likely_intent_is_drawn_and_on_its_own_side():
    arrow, text = road.intent(0.02, 0.8)
    assert (arrow.points[:, 1] < 0).all() and text.text == "intent: right 80 %"
    assert not road.intent(np.nan, np.nan)


def test_a_conflict_is_drawn_where_the_car_would_be():
    points = np.zeros(2, CONFLICT_POINT)
    points["x"], points["y"], points["time"] = [100, np.nan], [220, np.nan], [2.0, np.nan]
    points["probability"] = 0.4, 0.0
    ring, text = road.conflicts(points, NORTHWARDS)
    assert ring.points[1:].mean(0) == pytest.approx((20, 0))
    assert text.text == "conflict 40 % in 2.0 s"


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
