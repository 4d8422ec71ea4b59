import numpy as np
import pytest
from drives import demo
from planted import driven, weaving
from planted_futures import futures
from planted_lanes import predicted
from planted_roads import drive, earlier, road

from driver_tl_ros import SteeringPredictor
from driver_tl_ros.adas.conflicts import conflicts
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.road.roads import Roads
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import Navigation
from driver_tl_ros.steering.band import Z


def paths(states):
    return predicted(SteeringPredictor(batched=True), states)


def errors(made):
    """(n, 2) at 3 s, along and across the path's end."""
    missed = [
        complex(*((later.state.x, later.state.y) - each.path.positions[-1]))
        * np.exp(-1j * each.path.yaws[-1])
        for each, later in zip(made, made[30:], strict=False)
    ]
    return np.array(missed).view(float).reshape(-1, 2)


@pytest.mark.parametrize("speed", [12.0, -2.0])
def test_a_steady_turn_is_followed_round_its_circle(speed):
    made = paths(aligned(driven(np.full(600, 0.4), speed)))
    assert abs(errors(made)[-100:]).max() < 0.01 * abs(3 * speed) + 0.15


def test_a_braking_car_stops_and_does_not_reverse():
    made = paths(aligned(driven(np.zeros(100), np.linspace(30, 0.3, 100))))
    assert abs(errors(made)[40:60, 0]).max() < 6.0  # at a constant speed it would be 13.5 m
    assert made[-5].path.speeds[-1] == 0 and (np.diff(made[-5].path.positions[:, 0]) >= 0).all()


def test_a_navigation_unit_that_is_mounted_askew_is_learnt():
    states = [each._replace(yaw=each.yaw + 0.03) for each in aligned(driven(np.zeros(1200), 25.0))]
    across = abs(errors(paths(states))[:, 1])
    assert across[150] > 2 * across[-1] and across[-1] < 0.2  # the heading alone is 2.25 m out


def test_it_beats_a_constant_turn_rate_and_its_band_holds_nine_in_ten():
    made = paths(aligned(driven(weaving(200, 6.0, 0, 0.1))))
    across = abs(errors(made)[500:, 1])
    yaws, rates = np.array([(each.state.yaw, each.state.yaw_rate) for each in made]).T
    steady = [
        1.5 * (yaws[n + 1 : n + 31] - yaws[n] - rates[n] * made[n].path.times).sum()
        for n in range(500, len(made) - 30)
    ]
    assert across.mean() < 0.65 * np.abs(steady).mean()
    band = Z * np.array([each.path.std[-1, 1] for each in made[500:-30]])
    assert (across < band).mean() == pytest.approx(0.9, abs=0.06)


def test_a_car_with_no_pose_gets_a_path_in_its_own_frame():
    lost = {"x": np.nan, "y": np.nan, "yaw": 0.0, "yaw_rate": np.nan}
    made = paths([each._replace(**lost) for each in aligned(driven(weaving(20, 6, 0) + 0.3))])
    assert all(np.isfinite([*e.path.positions.flat, *e.intent[:2]]).all() for e in made)
    assert not made[-1].path.in_world and made[-1].path.positions[-1, 1] > 2


def test_one_tick_at_a_time_gives_what_batches_give_and_the_next_angle_comes_first():
    states, order = aligned([*demo(0, 40), *demo(41, 70)]), []
    states = [each._replace(indicator=0) for each in states]  # so that the intent learns
    live = SteeringPredictor(on_next_angle=lambda time, angle: order.append((time, angle)))
    singly = [each for state in states for each in live.advance(state, order.append)]
    assert order[::2] == [(each.time, each.mean[0]) for each in order[1::2]]
    assert singly[-1].intent.detected and len(live.path_and_intent.intent.examples.keys)
    for one, other in zip(singly, paths(states), strict=True):
        assert abs(one.path.positions - other.path.positions).max() < 1e-6
        assert one.intent[:3] == pytest.approx(other.intent[:3], abs=1e-4)


APPROACH = ((150, 0), (100, 0.003), (100, -0.003), (250, 0))  # 30 s at 20 m/s
PARTINGS = {
    "exit": ((200, 1 / 250),),
    "chicane": ((30, 0.005), (60, -0.005), (30, 0.005), (80, 0)),
}


def remembering(parting, taken):
    """Predictions on the road `taken`, after three days on the one that parts from the straight."""
    known = road(*APPROACH, *PARTINGS[parting])
    roads = Roads.joined(earlier(known, 20, day, wander=0.002, seed=day) for day in (1, 2, 3))
    predictor = SteeringPredictor(roads=RoadTracker(roads), batched=True)
    return predicted(predictor, drive(taken, 20, wander=0.002)[:345])


def conflict(prediction, place):
    ego = Navigation(prediction.time, *prediction.state[2:7])
    scene = futures({1: (place, 0)}, prediction.time)._replace(ego=ego)
    return conflicts(prediction.path, scene).probabilities[0]


@pytest.mark.parametrize("parting", PARTINGS)
def test_a_remembered_road_that_is_left_widens_the_path_and_soon_gives_way(parting):
    straight = road(*APPROACH, (200, 0))
    made = remembering(parting, straight)
    across = abs(errors(made)[280:, 1])
    assert across.max() > 2
    assert (across < 5 * np.array([each.path.std[-1, 1] for each in made[280:-30]])).all()
    standing = straight.at("place", 655)
    assert conflict(made[295], straight.at("place", 645)) > 0.02
    assert min(conflict(each, standing) for each in made[305:322]) > 0.5


def test_a_bend_that_is_followed_raises_no_conflict_with_a_car_parked_straight_ahead():
    bend = road(*APPROACH, *PARTINGS["exit"])
    parked = road(*APPROACH, (200, 0)).at("place", 655)
    for each in remembering("exit", bend)[290:]:
        on_road = each._replace(path=each.path.branches()[0][1])
        assert conflict(each, parked) < min(conflict(on_road, parked) + 0.051, 0.2)
