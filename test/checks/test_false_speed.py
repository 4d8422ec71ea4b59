"""Speed is checked like any other signal, with or without a position."""

import math

import numpy as np
import pytest
from faults import Checked, navigated
from honest_drives import columns, steered, winding, without_position

from driver_tl_ros.offline.states import bag_states
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.reading import Recording

SOUND = winding(70, speed=17.0, rate=10)
FALSE = {
    "zero": lambda speed: 0.0,
    "255 km/h": lambda speed: 255 / 3.6,
    "655 km/h": lambda speed: 182.0,
    "negated code": lambda speed: -1.0,
}


def blind(samples):
    unknown = {"x": math.nan, "y": math.nan, "yaw_rate": math.nan}
    return navigated(samples, lambda each: each._replace(**unknown))


def false_speed(change, start, end, samples=SOUND):
    return navigated(
        samples, lambda s: s._replace(speed=change(s.speed)) if start <= s.time < end else s
    )


@pytest.mark.parametrize("sensors", [list, without_position, blind])
@pytest.mark.parametrize("ticks", [1, 300])
@pytest.mark.parametrize("name", FALSE)
def test_a_speed_that_jumps_is_withheld_until_it_is_back(name, ticks, sensors):
    checked = Checked(sensors(false_speed(FALSE[name], 119.95, 119.95 + ticks / 10)))
    end = 200 + ticks
    assert checked.withheld[200:end].all() and not checked.learnt[200:end].any()
    assert not checked.withheld[:200].any() and not checked.withheld[end + 20 :].any()
    assert "speed" in checked.verdicts[200].reason and checked.verdicts[200].blame == "navigation"
    assert ":=" not in checked.reasons


@pytest.mark.parametrize("sensors", [list, without_position])
def test_a_speed_that_is_zero_from_the_start_shows_when_the_car_turns(sensors):
    checked = Checked(sensors(false_speed(FALSE["zero"], 0, 140)))
    assert checked.withheld[40:400].all() and "speed" in checked.verdicts[100].reason
    assert not checked.learnt[:400].any() and checked.verdict.confirmed


def test_a_poor_gyro_at_a_standstill_is_no_fault_of_the_speed():
    rng = np.random.default_rng(0)
    parked = steered(lambda time: 3 * np.sin(time), lambda _: 0.0, 60, 10)
    biased = navigated(parked, lambda each: each._replace(yaw_rate=rng.normal(0.04, 0.02)))
    assert not Checked(without_position(biased)).withheld.any()


@pytest.mark.parametrize("held", [1, 5, 10])
def test_an_emergency_stop_is_believed_however_slowly_the_speed_comes(held):
    def speed(time):
        return np.clip(30 + 0.2 * np.sin(time) - 11 * np.maximum(time - 10, 0), 0, None)

    samples = steered(lambda time: 0.05 * np.sin(time), speed, 16, 10)
    poses = samples[1::2]
    samples[1::2] = [s._replace(speed=poses[k // held * held].speed) for k, s in enumerate(poses)]
    assert not Checked(blind(samples)).withheld.any()


def test_km_h_with_no_label_shows_in_a_grip_that_no_road_car_has():
    brisk = steered(lambda time: 1.2 * np.sin(0.4 * time), lambda _: 17.0, 60, 10)
    samples = without_position(false_speed(lambda speed: 3.6 * speed, 0, math.inf, brisk))
    checked = Checked(samples)
    assert checked.withheld[60:].all() and "speed.unit" in checked.verdict.reason
    assert not Checked(samples, "speed.unit:=m/s").withheld.any()  # as in a car with wings
    assert not Checked(samples, speed_unit="km/h").withheld.any()  # as a table's header says


def test_km_h_with_no_label_shows_at_a_junction_and_a_lorry_does_not():
    def junction(ratio):  # at 2.4 m/s^2
        def angle(time):
            return ratio / 5 * np.interp(time, [10, 12, 16, 18], [0, 1, 1, 0]) + 0.1 * np.sin(time)

        return steered(angle, lambda _: 5.8, 30, 10, ratio)

    checked = Checked(without_position(false_speed(lambda v: 3.6 * v, 0, math.inf, junction(15))))
    assert checked.withheld[140:].all() and "speed.unit" in checked.verdict.reason
    assert "speed" not in Checked(without_position(junction(54))).reasons


def test_km_h_with_no_label_shows_in_a_power_that_no_road_car_has():
    joining = steered(
        lambda time: 0.03 * np.sin(time), lambda t: np.minimum(5 + 1.5 * t, 25), 30, 10
    )
    checked = Checked(without_position(false_speed(lambda v: 3.6 * v, 0, math.inf, joining)))
    assert checked.withheld[100:].all() and "km/h" in checked.verdict.reason


@pytest.mark.parametrize(("speed", "seconds"), [(17.0, 15), (25.0, 5), (33.0, 0)])
def test_km_h_with_no_label_shows_in_a_cruise_that_no_road_car_keeps_up(speed, seconds):
    sound = steered(lambda time: 0.03 * np.sin(time), lambda _: speed, 30, 10)
    checked = Checked(blind(false_speed(lambda true: 3.6 * true, 0, math.inf, sound)))
    assert checked.withheld[10 * seconds :].all() and "km/h" in checked.verdict.reason


def test_a_unit_in_a_tables_header_is_believed(tmp_path):
    time, angle, *_, speed, rate = columns(
        steered(lambda time: 0.1 * np.sin(time), lambda _: 65.0, 30, 10)
    )

    def notes(name, speeds):
        path, found = tmp_path / "race.csv", []
        header = f"time,steering,{name},yaw_rate"
        np.savetxt(path, np.c_[time, angle, speeds, rate], "%.5f", ",", header=header, comments="")
        assert list(bag_states(Recording(path, load()), load(), found))
        return " ".join(found)

    assert not notes("speed [km/h]", 3.6 * speed)
    assert "speed.unit" in notes("speed", speed)


def test_a_recorded_speed_that_sticks_at_zero(real_data):
    recording = Recording(real_data / "faults" / "speed_zero.csv", load())
    checked = Checked(sample for _, sample in recording.samples())
    zero = np.array([state.speed == 0 for state in checked.states])
    assert zero.sum() > 250 and np.array_equal(checked.withheld, zero)
