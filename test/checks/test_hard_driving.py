"""Hard driving and odd vehicles are published, and glitches of the same size are not."""

import math

import numpy as np
import pytest
from faults import Checked, navigated, spoilt
from honest_drives import as_samples, columns, scaled, steered, winding, without_position
from scipy.signal import lfilter

from driver_tl_ros.samples import State

SWERVE = math.radians(120)


def blind(samples):
    return navigated(samples, lambda each: each._replace(yaw_rate=math.nan))


def swerve(seconds, start):
    def angle(time):
        return 0.1 * np.sin(time) + SWERVE * np.sin(
            math.tau * np.clip((time - start) / seconds, 0, 1)
        )

    return angle


@pytest.mark.parametrize("start", [20.0, 20.03, 20.05])
@pytest.mark.parametrize("seconds", [0.8, 2.0])  # up to 940 degrees a second, from rest
@pytest.mark.parametrize("rate", [10, 20, 100])
def test_a_swerve_that_the_car_follows_is_published(rate, seconds, start):
    samples = steered(swerve(seconds, start), lambda _: 15.0, 26, rate)
    assert not Checked(samples).withheld.any()
    # With no yaw rate to ask, only the next reading can tell its start from a glitch.
    assert Checked(blind(samples)).withheld.sum() <= 1


@pytest.mark.parametrize("degrees", [30, 120])
@pytest.mark.parametrize("rate", [10, 20, 100])
@pytest.mark.parametrize("turns", [True, False])
def test_one_stray_reading_is_neither_published_nor_learnt(turns, rate, degrees):
    sound = winding(30, rate=rate)
    samples = spoilt(sound, "stepped", 119.999, 120.001, math.radians(degrees))
    checked = Checked(samples if turns else blind(samples))
    assert checked.withheld[200] and not checked.learnt[200]
    assert checked.withheld.sum() <= 5


def racing(seconds=90, rate=22):
    """Bends at 1.2 g, in which the driver saws at the wheel and the car hardly answers."""
    time = np.arange(seconds * rate) / rate
    bend = np.tanh(3 * np.sin(0.4 * time))
    yaw_rate = 12 / 30 * bend
    flicks = np.sin(math.tau * 2.1 * time) * np.sin(0.9 * time) ** 2 * np.minimum(time / 10, 1)
    angle = 1.1 * bend + 1.5 * bend**2 * flicks
    yaw = np.cumsum(yaw_rate) / rate
    track = np.cumsum(30 * np.exp(1j * yaw)) / rate
    table = np.column_stack([time, angle, track.real, track.imag, yaw, 30 + 0 * time, yaw_rate])
    return as_samples(State(*row) for row in table.tolist())


@pytest.mark.parametrize("sensors", [list, without_position, blind])
def test_countersteering_is_published(sensors):
    samples = racing()
    assert np.abs(np.diff(columns(samples)[1])).max() * 22 > math.radians(1000)
    checked = Checked(sensors(samples))
    assert checked.withheld.mean() <= 0.01, checked.reasons


def test_a_race_car_that_steers_the_wrong_way_is_still_found():
    checked = Checked(spoilt(racing(), "mirrored", 40))
    assert checked.withheld[430:].mean() > 0.9 and not checked.learnt[410:].any()


def banked(samples, slope, understeer):
    """Gravity does some of the tyres' work, so the same bend takes less steering."""
    less = iter((15 * 2.7 * understeer * 9.81 * np.sin(slope)).tolist())
    result = list(samples)
    result[::2] = [each._replace(angle=each.angle - next(less)) for each in samples[::2]]
    return Checked(result)


@pytest.mark.parametrize("understeer", [0.0016, 0.003])
@pytest.mark.parametrize("lateral", [2.5, -5.0])  # m/s^2; at 2.5, gravity does all the work
def test_an_oval_with_bends_that_are_banked_by_fifteen_degrees(lateral, understeer):
    def bend(time):
        return np.clip(3 * np.sin(0.15 * time), 0, 1)

    angle = 15 * 2.7 * (1 / 25**2 + understeer) * lateral
    samples = steered(
        lambda t: angle * bend(t) + 0.02 * np.sin(t), lambda _: 25.0, 120, 10, understeer=understeer
    )
    slope = math.copysign(math.radians(15), lateral) * bend(columns(samples)[0] - 100)
    checked = banked(samples, slope, understeer)
    assert not checked.withheld.any(), checked.reasons


@pytest.mark.parametrize("understeer", [0.0016, 0.003])
@pytest.mark.parametrize("side", [1, -1])
def test_a_slope_of_fifteen_degrees_across_every_bend(side, understeer):
    samples = winding(100, speed=20.0, rate=10, understeer=understeer)
    time = columns(samples)[0]
    slope = lfilter([0.1], [1, -0.9], (time > 130) & (time < 180)) * math.radians(15) * side
    checked = banked(samples, slope, understeer)
    # The second car then steers 18 degrees off, just as with a sensor that has drifted.
    assert not checked.withheld[time > 190 if understeer > 0.002 else time > 0].any()
    assert ":=" not in checked.reasons


KART = scaled(Checked(winding(60, rate=10)).states, 1.05 / (15 * 2.7))
KART = [state._replace(readings=()) for state in KART]


def test_a_go_kart_is_confirmed_with_its_own_settings():
    checked = Checked(KART, "steering.ratio:=1", "vehicle.wheelbase:=1.05")
    assert checked.verdict.confirmed and not checked.withheld.any()
    assert checked.check.response.gain == pytest.approx(1.05, rel=0.1)


def test_a_go_kart_is_advised_a_ratio_and_not_a_scale():
    ((name, value),) = Checked(KART).verdict.remedy
    assert name == "steering.ratio" and value == pytest.approx(1.05 / 2.7, rel=0.1)
    assert Checked(KART, f"{name}:={value}").verdict.confirmed
