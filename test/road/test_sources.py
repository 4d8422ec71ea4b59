"""A path and a lane camera, and the choice among the sources."""

import math

import numpy as np
import pytest
from planted_roads import LAP, WINDING, confidence, drive, earlier, errors, road, tracked, turn

from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.samples import RoadLine

ROAD = road(*WINDING)
GENTLE = road((300, 0), (400, 0.002), (400, -0.002), (300, 0))
VIEW = np.arange(0.0, 61.0, 2.0)


def route(planted, spacing=1.0, shift=0j):
    places = planted.place[:: round(spacing * 10)] + shift
    return RoadLine(0.0, True, np.column_stack([places.real, places.imag]).round(2))


def with_lines(states, line):
    """`line(time, distance)` is each state's road."""
    return [s._replace(road=line(s.time, n * s.speed / 10)) for n, s in enumerate(states)]


def camera(time, curvature=0.0, slope=0.0, offset=0.0):
    points = np.column_stack([VIEW, offset + slope * VIEW + curvature * VIEW**2 / 2])
    return RoadLine(time, False, points, camera=True)


@pytest.mark.parametrize(("spacing", "tolerance"), [(0.1, 0.03), (1.0, 0.03), (8.0, 0.08)])
def test_a_route_sent_once_gives_its_shape(spacing, tolerance):
    line = route(ROAD, spacing, 1.5j)
    aheads = tracked(with_lines(drive(ROAD), lambda *_: line))
    assert np.abs(errors(ROAD, aheads, 40, 600)).max() < tolerance
    assert aheads[300].source is RoadSource.PATH and confidence(aheads[300], 50) > 0.9


def test_a_closed_route_leads_across_its_ends():
    line, laps = route(road(*LAP)), road(*LAP * 3)
    aheads = tracked(with_lines(drive(laps), lambda *_: line), sources=[RoadSource.PATH])
    assert np.abs(errors(laps, aheads, 40, 1400)).max() < 0.05


def test_a_route_that_crosses_itself_is_followed_through():
    eight = road((150, 0), (1.9 * math.pi * 30, 1 / 30), (200, 0))
    line = route(eight)
    aheads = tracked(with_lines(drive(eight, error=2j), lambda *_: line), sources=[RoadSource.PATH])
    assert np.abs(errors(eight, aheads, 40, 480, (10, 30))).max() < 0.15


def test_a_planner_s_path_is_carried_forward_and_keeps_what_is_behind():
    lines = {}

    def each_second(time, distance):
        start = distance // 10 * 10
        points = ROAD.seen_from(start, start + np.arange(60.0))
        return lines.setdefault(start, RoadLine(time, False, points))

    aheads = tracked(with_lines(drive(ROAD), each_second))
    assert np.abs(errors(ROAD, aheads, 40, 590)).max() < 0.05


def test_paths_that_are_no_road_ahead():
    states = drive(ROAD)

    def behind(time, distance):
        return RoadLine(time, False, ROAD.seen_from(distance, distance - np.arange(40.0)[::-1]))

    line = route(ROAD)
    for other in (
        route(ROAD, shift=500j),
        line._replace(points=line.points[::-1]),
        line._replace(points=line.points[:0]),
        line._replace(points=np.zeros((5, 2))),
        RoadLine(90.0, False, line.points),  # ten seconds old
    ):
        assert not any(tracked([each._replace(road=other) for each in states]))
    assert not any(tracked(with_lines(states, behind))[40:])


def test_a_mirrored_path_or_camera_loses_its_confidence():
    def path(time, distance):
        return RoadLine(time, False, ROAD.seen_from(distance, distance + np.arange(60.0)) * (1, -1))

    aheads = tracked(with_lines(drive(ROAD), path))
    assert max(confidence(ahead, 10) for ahead in aheads[200:600]) < 0.3
    states = with_lines(drive(GENTLE, 25), lambda t, d: camera(t, -GENTLE.at("curvature", d)))
    assert max(confidence(ahead, 10) for ahead in tracked(states)[300:440]) < 0.3


def test_the_path_of_another_gentle_road_loses_its_confidence():
    ours, other = (road(*[(length, 6e-4), (length, -6e-4)] * 6) for length in (170, 290))

    def late_confidence(given):
        def path(time, distance):
            return RoadLine(time, False, given.seen_from(distance, distance + np.arange(170.0)))

        aheads = tracked(with_lines(drive(ours, 25), path))
        return np.mean([confidence(ahead, 10) for ahead in aheads[400:700]])

    assert late_confidence(other) < 0.2 and late_confidence(ours) > 0.9


def test_a_noisy_camera_is_filtered_and_a_smooth_one_is_not_delayed():
    noise = iter(np.random.default_rng(0).normal(0, 5e-4, 1000))
    noisy = with_lines(drive(road((1000, 0)), 20), lambda time, _: camera(time, next(noise)))
    assert np.std([turn(ahead, 40) / 40 for ahead in tracked(noisy)[150:]]) < 2.5e-4
    smooth = with_lines(drive(GENTLE, 20), lambda t, d: camera(t, GENTLE.at("curvature", d)))
    assert turn(tracked(smooth)[152], 40) / 40 == pytest.approx(0.002, rel=0.1)


def test_a_camera_s_line_leads_back_to_the_lane():
    state = drive(road((100, 0)))[0]
    askew = tracked([state._replace(road=camera(state.time, slope=0.05))])[0]
    assert turn(askew, 60) == pytest.approx(0.05, abs=0.005)
    aside = tracked([state._replace(road=camera(state.time, offset=1.0))])[0]
    assert 0.4 < aside.points()[-1, 1] < 1.0


def test_a_camera_s_line_takes_on_the_gyro_s_bias():
    states = [s._replace(yaw_rate=0.01) for s in drive(road((1000, 0)), 20)]
    ahead = tracked(with_lines(states, lambda time, _: camera(time)))[-1]
    assert turn(ahead, 20) == pytest.approx(0.01, rel=0.1)


def test_a_camera_works_without_a_yaw_rate_and_is_dropped_once_silent():
    line = camera(100.0, 0.002)
    aheads = tracked([s._replace(yaw_rate=math.nan, road=line) for s in drive(GENTLE)[:30]])
    assert turn(aheads[5], 20) == pytest.approx(0.04, rel=0.1) and not any(aheads[10:])


def test_the_surest_source_is_chosen_and_each_can_be_switched_off():
    states, roads = drive(GENTLE, 20)[:100], earlier(GENTLE)
    line = route(GENTLE)
    for source, lines in (
        (RoadSource.PATH, lambda *_: line),
        (RoadSource.MEMORY, lambda time, _: camera(time)),
    ):
        assert tracked(with_lines(states, lines), roads)[-1].source is source
    states = with_lines(states, lambda time, _: camera(time))
    assert tracked(states)[-1].source is RoadSource.CAMERA
    assert tracked(states, roads, sources=[RoadSource.CAMERA])[-1].source is RoadSource.CAMERA
    assert tracked(states, roads, sources=[])[-1] is None
