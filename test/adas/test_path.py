import numpy as np
import pytest
from drives import demo
from planted import driven, weaving
from planted_lanes import predicted

from driver_tl_ros import SteeringPredictor
from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.steering.iwgpr.band import Z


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
    assert across.mean() < 0.6 * np.abs(steady).mean()
    band = Z * np.array([each.path.std[-1, 1] for each in made[500:-30]])
    assert (across < band).mean() == pytest.approx(0.9, abs=0.06)


def test_a_car_with_no_pose_gets_a_path_in_its_own_frame():
    lost = {"x": np.nan, "y": np.nan, "yaw": 0.0, "yaw_rate": np.nan}
    made = paths([each._replace(**lost) for each in aligned(driven(weaving(20, 6, 0) + 0.3))])
    assert all(np.isfinite([*e.path.positions.flat, *e.intent[:2]]).all() for e in made)
    assert not made[-1].path.in_world and made[-1].path.positions[-1, 1] > 2


def test_one_tick_at_a_time_gives_what_batches_give_and_the_next_angle_comes_first():
    states, order = aligned([*demo(0, 40), *demo(41, 70)]), []
    live = SteeringPredictor(on_next_angle=lambda time, angle: order.append((time, angle)))
    singly = [each for state in states for each in live.advance(state, order.append)]
    assert order[::2] == [(each.time, each.mean[0]) for each in order[1::2]]
    assert singly[-1].intent.detected and len(live.outlook.intent.examples.keys)
    for one, other in zip(singly, paths(states), strict=True):
        assert abs(one.path.positions - other.path.positions).max() < 1e-6
        assert one.intent[:3] == pytest.approx(other.intent[:3], abs=1e-4)
