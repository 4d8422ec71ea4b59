"""The steering node on real rclpy, with the test as the car."""

import resource
import signal

import numpy as np
import pytest
from drives import START, Core, demo, scaled

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.rig import LEARNING, WORKER, alive, named, seconds
from driver_tl_ros.recordings.bags.standard import TOPICS
from driver_tl_ros.samples import Navigation, Steering
from driver_tl_ros.steering.storage import profile
from driver_tl_ros.system import topics


def started(rig, *parameters):
    node = rig.start_node("steering", *parameters)
    rig.connect(Steering, Navigation)
    return node


def drive_until(rig, condition, first):
    """Two seconds at a time, with pauses in which the worker and the diagnostics catch up."""
    for start in range(first, first + 200, 2):
        rig.drive(demo(start, start + 2))
        rig.spin(0.1)
        if condition():
            return start + 2
    raise AssertionError({name: each.message for name, each in rig.statuses.items()})


def adopted(rig):
    return int(rig.value(LEARNING, "refits adopted") or 0)


def set_driver(rig, name):
    parameters = [Parameter("driver", value=name).to_parameter_msg()]
    return rig.call(
        "/driver_tl/steering/set_parameters", SetParameters, parameters=parameters
    ).results[0]


def test_it_predicts_as_offline_does_and_adopts_a_refit(rig):
    horizons = rig.listen(topics.HORIZON, JointTrajectory)
    node = started(rig, "use_sim_time:=true")
    end = drive_until(rig, lambda: adopted(rig), 0)
    offline = Core().feed(demo(0, end)).by_tick()
    live = rig.next_angles()
    assert len(live.keys() & offline.keys()) >= 0.98 * len(offline)
    unadapted = [tick for tick in live if offline[tick].refits == 0]
    assert len(unadapted) > 100
    assert [live[t] for t in unadapted] == pytest.approx(
        [offline[t].mean[0] for t in unadapted], abs=1e-7
    )

    path = horizons[50]
    expected = offline[round(seconds(path.header.stamp) * 10)]
    assert [seconds(point.time_from_start) for point in path.points] == pytest.approx(
        np.arange(1, 11) / 10
    )
    band = np.outer(1.645 * expected.std, [0, -1, 1]) + expected.mean[:, None]
    assert np.array([point.positions for point in path.points]) == pytest.approx(band, abs=1e-7)
    assert float(rig.value("steering", "RMS error at 0.5 s (deg)")) < float(
        rig.value("steering", "hold-last-value at 0.5 s (deg)")
    )
    assert not [each for each in node.memory_maps() if "torch" in each.path]
    assert node.memory_info().rss < 200e6
    assert not profile.stored()


def test_best_effort_then_reliable_publishers_arrive_and_silence_is_named(rig):
    rig.publisher(*TOPICS[Steering], reliable=False)
    started(rig)
    rig.drive(demo(0, 3))
    assert rig.predicted_until > START + 2.8

    rig.withdraw(TOPICS[Steering][0])
    before = len(rig.heard[topics.NEXT])
    rig.drive([each for each in demo(3, 6) if isinstance(each, Navigation)], patience=0.02)
    rig.wait(lambda: rig.says("steering", "not predicting: no message on /vehicle/steering"), 10)
    assert len(rig.heard[topics.NEXT]) <= before + 1

    rig.connect(Steering)
    rig.drive(demo(6, 9))
    assert rig.predicted_until > START + 8.8
    rig.wait(lambda: rig.statuses["steering"].message == "predicting")


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda each: scaled([each], -1)[0], "steering.sign"),
        (
            lambda each: each._replace(time=each.time + 18 * isinstance(each, Navigation)),
            "navigation.time_offset",
        ),
        (
            lambda each: each._replace(time=each.time * isinstance(each, Navigation)),
            "steering.stamp",
        ),
    ],
    ids=["mirrored", "clocks apart", "stamped zero"],
)
def test_a_wrong_input_stops_predictions_and_teaches_nothing(rig, spoil, advice):
    node = started(rig)
    for start in range(0, 60, 2):
        for sample in demo(start, start + 2):
            rig.send(spoil(sample))
        rig.spin(0.2)
        if rig.says("steering", advice):
            break
    assert rig.says("steering", advice)
    before = len(rig.heard[topics.NEXT])
    rig.drive(map(spoil, demo(start + 2, start + 4)), patience=0.02)
    assert len(rig.heard[topics.NEXT]) == before
    node.terminate()
    assert node.wait(20) == 0
    assert not profile.stored()


def test_drivers_are_kept_apart_and_services_pause_and_reset(rig):
    node = started(rig, "driver:=ann")
    now = drive_until(rig, lambda: adopted(rig), 0)
    assert not set_driver(rig, "x" * 500).successful
    assert set_driver(rig, "../bo").successful
    ann = profile.Profile("ann").load()

    assert rig.call("/driver_tl/steering/pause", SetBool, data=True).success
    rig.drive(demo(now, now + 20))
    rig.wait(lambda: rig.says(LEARNING, "paused") and rig.value(LEARNING, "driver") == "../bo")
    assert rig.value(LEARNING, "samples") == "0"
    rig.call("/driver_tl/steering/pause", SetBool, data=False)
    drive_until(rig, profile.Profile("../bo").file.path.exists, now + 20)
    assert not np.isin(profile.Profile("../bo").load().rows.key, ann.rows.key).any()

    assert rig.call("/driver_tl/steering/reset", Trigger).success
    node.send_signal(signal.SIGINT)
    assert node.wait(20) == 0
    assert len(profile.Profile("../bo").load().rows) == 0
    assert np.array_equal(profile.Profile("ann").load().rows.key, ann.rows.key)


def test_a_full_disk_and_a_dying_worker_are_reported_and_outlived(rig):
    node = started(rig, "driver:=ann")
    (worker,) = named(node, WORKER)
    worker.rlimit(resource.RLIMIT_FSIZE, (100, 100))
    now = drive_until(rig, lambda: rig.says(LEARNING, "the profile of 'ann' is not saved"), 0)

    worker.suspend()
    rig.drive(demo(now, now + 15))
    worker.kill()
    now = drive_until(rig, lambda: rig.says(LEARNING, "the worker died"), now + 15)
    now = drive_until(rig, lambda: rig.statuses[LEARNING].level == b"\x00", now)
    assert len(profile.Profile("ann").load().rows) > 50
    assert len(rig.heard[topics.NEXT]) >= 0.97 * now * 10

    (worker,) = named(node, WORKER)
    node.kill()
    rig.wait(lambda: not alive(worker), 10)


def test_a_node_killed_in_a_burst_of_input_has_a_successor_that_hears(rig):
    for start in range(0, 36, 6):
        node = started(rig)
        rig.drive(demo(start, start + 2))
        assert rig.predicted_until > START + start + 1.8
        for index, sample in enumerate(demo(start + 2, start + 6)):
            rig.send(sample)
            if index == 200:
                node.kill()
        node.wait()
        rig.spin(0.2)


def test_an_unknown_parameter_is_one_line(rig):
    assert rig.start_node("steering", "steering.sing:=-1").wait(30) == 1
    assert rig.output.strip().splitlines() == [
        "steering: unknown parameter 'steering.sing'; did you mean steering.sign?"
    ]
