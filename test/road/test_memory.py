"""Remembered roads, on planted ones."""

import math

import numpy as np
import pymap3d
import pytest
from hypothesis import given, strategies as st
from planted_roads import LAP, WINDING, confidence, drive, earlier, errors, road, tracked, turn

from driver_tl_ros.road import recording
from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.road.roads import Roads
from driver_tl_ros.road.tracker import RoadTracker, learn
from driver_tl_ros.samples import EarthFix
from driver_tl_ros.signals.checks.verdict import Belief, Verdict

ROAD = road(*WINDING)
APPROACH = ((150, 0), (50, 0.01), (100, 0))
LEFT, STRAIGHT = road(*APPROACH, (45, 1 / 30), (100, 0)), road(*APPROACH, (145, 0))


def remembered(*drives):
    return Roads.joined(map(learn, drives))


def test_a_pass_at_another_speed_gives_the_planted_shape():
    aheads = tracked(drive(ROAD), learn(drive(ROAD, speed=16)))
    assert np.abs(errors(ROAD, aheads, 40, 600)).max() < 0.015
    ahead = aheads[300]
    assert (ahead.source, ahead.passes) == (RoadSource.MEMORY, 1) and confidence(ahead, 20) > 0.8
    assert (
        ahead.distance[0] < -30 and ahead.distance[-1] > 50 and turn(ahead, 0) == pytest.approx(0)
    )
    assert np.allclose(ahead.points(), ROAD.seen_from(300, 300 + ahead.distance), atol=0.3)


def test_a_lap_is_known_the_second_time_and_never_the_first():
    laps = road(*LAP * 3)
    aheads = tracked(drive(laps))
    assert not any(aheads[:440])
    assert np.abs(errors(laps, aheads, 540, 1400)).max() < 0.02
    assert (aheads[700].passes, aheads[1200].passes) == (1, 2)


def test_without_the_source_nothing_is_used_or_recorded():
    tracker = RoadTracker(earlier(ROAD), sources=[RoadSource.PATH])
    assert not any(map(tracker.update, drive(ROAD))) and not tracker.driven()


def test_passes_are_averaged():
    def error(count):
        passes = [drive(ROAD, wander=0.02, seed=seed) for seed in range(count)]
        return errors(ROAD, tracked(drive(ROAD), remembered(*passes)), 40, 600).std()

    assert error(9) < 0.5 * error(1)


@pytest.mark.parametrize("error", [6 + 0j, -5 + 4j])
def test_shape_takes_out_metres_of_position_error(error):
    roads = learn(drive(ROAD, speed=13, error=error, wander=0.002))
    # By position alone, the line would be as wrong as the road is when read 5 m further on.
    shifted = np.gradient(ROAD.heading, ROAD.distance)[2200:5600].std() * 5
    assert errors(ROAD, tracked(drive(ROAD), roads), 220, 560).std() < 0.2 * shifted


def test_a_junction_keeps_its_branches():
    roads = remembered(drive(LEFT), drive(STRAIGHT), drive(STRAIGHT, 12))
    for taken in (LEFT, STRAIGHT):
        aheads = tracked(drive(taken, 8), roads)
        before = aheads[round(270 / 0.8)]
        assert abs(turn(before, 45)) < 0.1  # the commoner branch, not the mean of the two
        assert confidence(before, 20) > 0.95 and 0.5 < confidence(before, 44) < 0.8
        assert np.abs(errors(taken, aheads, 330, 380, (5, 20), 8)).max() < 0.03
        assert confidence(aheads[round(360 / 0.8)], 10) > 0.75


def test_the_indicator_chooses_the_branch():
    roads = remembered(drive(LEFT), drive(STRAIGHT), drive(STRAIGHT, 12))
    ahead = tracked([each._replace(indicator=1) for each in drive(LEFT, time=900.0)], roads)[280]
    assert turn(ahead, 50) == pytest.approx(1.0, abs=0.05)


@pytest.mark.parametrize(("before", "now"), [(LEFT, STRAIGHT), (STRAIGHT, LEFT)])
def test_confidence_goes_within_a_second_and_a_half_of_parting(before, now):
    aheads = tracked(drive(now), earlier(before))
    assert confidence(aheads[280], 10) > 0.8
    assert max(confidence(ahead, 10) for ahead in aheads[315:]) < 0.15


@pytest.mark.parametrize("wander", [0.0, 0.005])
def test_an_exit_that_is_not_taken_is_doubted_within_half_a_second(wander):
    exit_, on = road((600, 0), (200, 1 / 250)), road((800, 0))
    roads = Roads.joined(earlier(exit_, 20, day, wander=wander, seed=day) for day in (1, 2, 3))
    leaving = [
        [
            ahead.leaving if ahead else 1.0
            for ahead in tracked(drive(each, 20, wander=wander), roads)
        ]
        for each in (exit_, on)
    ]
    assert max(leaving[0][50:350]) < 0.15
    assert leaving[1][295] < 0.1 and min(leaving[1][305:]) > 0.6


def test_a_turn_that_the_car_is_too_fast_for_is_doubted():
    corner = road((300, 0), (19, 1 / 12), (100, 0))
    roads = learn(drive(corner, 4))
    assert confidence(tracked(drive(corner, 5), roads)[560], 25) > 0.6
    fast = tracked(drive(road((400, 0)), 14)[:195], roads)[-1]
    assert confidence(fast, 8) > 0.5 and confidence(fast, 35) < 0.05


def test_other_roads_do_not_match():
    backwards = road(
        *[(length, -k) for length, k in reversed(WINDING)],
        start=ROAD.place[-1],
        heading=ROAD.heading[-1] + math.pi,
    )
    crossing = road((400, 0), start=80 - 200j, heading=math.pi / 2)
    others = drive(backwards), drive(crossing), drive(ROAD, error=500 + 300j)
    assert not any(tracked(drive(ROAD), remembered(*others)))


def test_many_passes_over_a_road_alongside_do_not_make_it_the_car_s_own():
    straight = road((300, 0))
    roads = Roads.joined([learn(drive(straight, 20, error=25j))] * 20)
    assert max(confidence(ahead, 10) for ahead in tracked(drive(straight), roads)) < 0.2


def test_standing_changes_nothing():
    states = drive(ROAD)
    first, second = (states[n]._replace(speed=0.0, yaw_rate=0.0) for n in (1, 250))
    stopped = [*[first] * 300, *states[1:251], *[second] * 600, *states[251:]]
    stopped = [each._replace(yaw_rate=each.yaw_rate + 0.01) for each in stopped]  # a gyro's bias
    stopped = [each._replace(time=n / 10) for n, each in enumerate(stopped)]
    assert np.abs(errors(ROAD, tracked(states, learn(stopped)), 40, 600)).max() < 0.03


def test_reversing_is_neither_recorded_nor_given_a_road():
    states = drive(ROAD)[:300]
    back = [each._replace(speed=-10.0, continuous=True) for each in reversed(states[100:])]
    states = [each._replace(time=n / 10) for n, each in enumerate(states + back)]
    assert not any(tracked(states, earlier(ROAD))[300:])
    assert learn(states).kilometres == pytest.approx(0.3, abs=0.01)


def test_the_stretch_just_driven_is_no_road_ahead_after_a_jump_back():
    states = drive(ROAD)
    assert not any(tracked(states[:100] + [s._replace(x=s.x - 30) for s in states[100:]]))


def test_a_jump_of_the_origin_parts_the_pass():
    states = drive(ROAD)
    roads = learn(states[:300] + [s._replace(y=s.y + 5000) for s in states[300:]])
    aheads = tracked(drive(ROAD, time=900.0), roads)
    assert aheads[280].distance[-1] < 30 and not any(aheads[320:])


def test_a_recording_played_again_does_not_see_its_own_future():
    states = drive(ROAD)
    assert not any(tracked(states * 3))
    assert len(learn(states * 3)) == len(learn(states))


def test_another_recording_with_earlier_stamps_keeps_the_roads():
    first = drive(ROAD, time=5000.0)
    assert all(tracked(first + drive(ROAD))[len(first) + 40 : -60])


def test_only_what_is_believed_is_remembered():
    tracker = RoadTracker()
    for state in drive(ROAD):  # a fault from 120 s is found at 130 s, and mended at 140 s
        rejected = 130 <= state.time < 140
        belief = Belief.REJECTED if rejected else Belief.CONFIRMED
        until = min(state.time, 120.0 if state.time < 140 else 160.0)
        tracker.update(state, Verdict(belief, believed_until=until))
    aheads = tracked(drive(ROAD, time=900.0), tracker.driven())
    assert all(aheads[40:180] + aheads[440:580]) and not any(aheads[210:380] + aheads[610:])


def test_what_is_driven_in_a_pause_is_used_but_not_handed_out():
    states, tracker, aheads = drive(road(*LAP * 2)), RoadTracker(), []
    for n, state in enumerate(states):
        tracker.paused = 203 <= n < 700
        aheads.append(tracker.update(state))
    assert [bool(each) for each in aheads] == [bool(each) for each in tracked(states)]
    assert aheads[800].passes == 1
    assert tracker.driven().kilometres == pytest.approx(0.2 + 0.28, abs=0.017)


def test_a_long_run_keeps_its_newest_roads(monkeypatch):
    monkeypatch.setattr(recording, "RUN_LINKS", 200)
    tracker = RoadTracker()
    for n in range(6):
        list(map(tracker.update, drive(ROAD, 20, 100.0 * n, 1000j * n)))
    assert 0.8 < tracker.driven().kilometres < 1.8
    assert not any(map(tracker.update, drive(ROAD, 20, 1000.0)[:100]))
    assert list(map(tracker.update, drive(ROAD, 20, 2000.0, 5000j)[:100]))[-1]


@pytest.mark.parametrize("town", [(48.1, 11.6), (-33.9, 151.2), (64.1, -21.9), (1.0, 179.9)])
def test_latitude_and_longitude_match_from_another_first_fix(town):
    def with_fixes(states, first_fix):
        for n, state in enumerate(states):
            if n % 10 == 0:
                latitude, longitude, _ = pymap3d.enu2geodetic(state.x, state.y, 0, *town, 0)
                fix = EarthFix(latitude, longitude, state.x - first_fix, state.y)
            yield state._replace(x=state.x - first_fix, fix=fix)

    roads = learn(with_fixes(drive(ROAD, 14), 3000.0))
    assert np.abs(errors(ROAD, tracked(with_fixes(drive(ROAD), 0.0), roads), 40, 600)).max() < 0.02
    assert not any(tracked(drive(ROAD), roads))


ODD = st.sampled_from([math.nan, math.inf, -1e9, -3.0, 0.0, 119.0, 1e9])


@given(st.lists(st.tuples(st.integers(0, 249), st.sampled_from(["x", "speed", "yaw_rate"]), ODD)))
def test_odd_values_give_a_sound_line_or_none(faults):
    states = drive(ROAD, 25)[:250]
    for tick, name, value in faults:
        states[tick] = states[tick]._replace(**{name: value})
    again = [each._replace(time=each.time + 100) for each in states]
    for ahead in filter(None, tracked(states + again)):
        assert np.isfinite(ahead.turn).all() and (np.diff(ahead.distance) > 0).all()
        assert ((ahead.confidence >= 0) & (ahead.confidence <= 1)).all()
