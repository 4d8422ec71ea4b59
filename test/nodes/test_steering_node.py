"""The steering node on real rclpy, with the test as the car."""

import resource
import signal

import numpy as np
import pytest
from drives import START, demo, scaled
from predicting import Core

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from live import adopted, drive_until, started
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.rig import LEARNING, PATIENCE, WORKER, alive, as_live, named, seconds
from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.samples import Navigation, Steering
from driver_tl_ros.steering import profile
from driver_tl_ros.system import topics


def set_driver(rig, name):
    parameters = [Parameter("driver", value=name).to_parameter_msg()]
    return rig.call(
        "/driver_tl/steering/set_parameters", SetParameters, parameters=parameters
    ).results[0]


def test_live_and_offline_stay_equal_through_a_refit_that_is_on_time(rig):
    horizons = rig.listen(topics.HORIZON, JointTrajectory)
    node = started(rig, "use_sim_time:=true")
    end = drive_until(rig, lambda: adopted(rig), 0)
    offline = Core().feed(as_live(demo(0, end))).by_tick()
    live = rig.next_angles()
    assert sum(each.refits > 0 for each in offline.values()) > 0
    assert live == pytest.approx({tick: each.mean[0] for tick, each in offline.items()}, abs=1e-6)

    path = horizons[50]
    expected = offline[round(seconds(path.header.stamp) * 10)]
    assert [seconds(point.time_from_start) for point in path.points] == pytest.approx(
        list(expected.horizons)
    )
    band = np.array([expected.mean, *expected.band]).T
    assert np.array([point.positions for point in path.points]) == pytest.approx(band, abs=1e-7)
    rig.await_report()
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
    rig.pass_time(3)
    assert rig.predicted_until > START + 2.8

    rig.withdraw(TOPICS[Steering][0])
    before = len(rig.heard[topics.NEXT])
    rig.drive([each for each in demo(3, 6) if isinstance(each, Navigation)])
    rig.wait(lambda: rig.reports("steering", "not predicting: no message on /vehicle/steering"))
    assert len(rig.heard[topics.NEXT]) <= before + 1

    rig.connect(Steering)
    rig.drive(demo(6, 9))
    rig.settle()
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
def test_a_wrong_input_stops_predictions_and_teaches_nothing(rig, spoil, advice, monkeypatch):
    def unstamped(sample):  # the product's own encoder never writes a zero stamp
        zero = JointState(name=[topics.JOINT], position=[sample[1]])
        return encode(sample) if sample.time else serialize_message(zero)

    monkeypatch.setattr("benchmarks.rig.encode", unstamped)
    node = started(rig)
    rig.pass_time(3)  # it waits that long for inputs before it complains
    for start in range(0, 400, 2):  # the advice stands only while such input comes
        for sample in as_live(demo(start, start + 2)):
            rig.send(spoil(sample))
        rig.await_report() if start % 10 == 8 else rig.settle()
        if rig.reports("steering", advice):
            break
    assert rig.reports("steering", advice), rig.output
    before = len(rig.heard[topics.NEXT])
    rig.drive(map(spoil, as_live(demo(start + 2, start + 4))))
    rig.settle()
    assert len(rig.heard[topics.NEXT]) == before
    node.terminate()
    assert node.wait(PATIENCE) == 0
    assert not profile.stored()


def test_drivers_are_kept_apart_and_services_pause_and_reset(rig):
    node = started(rig, "driver:=ann")
    now = drive_until(rig, lambda: adopted(rig), 0)
    assert not set_driver(rig, "x" * 500).successful
    assert set_driver(rig, "../bo").successful
    ann = profile.Profile("ann").load()

    assert rig.call("/driver_tl/steering/pause", SetBool, data=True).success
    rig.drive(as_live(demo(now, now + 20)))
    rig.wait(lambda: rig.reports(LEARNING, "paused") and rig.value(LEARNING, "driver") == "../bo")
    assert rig.value(LEARNING, "samples") == "0"
    rig.call("/driver_tl/steering/pause", SetBool, data=False)
    drive_until(rig, profile.Profile("../bo").file.path.exists, now + 20)
    assert not np.isin(profile.Profile("../bo").load().rows.key, ann.rows.key).any()

    assert rig.call("/driver_tl/steering/reset", Trigger).success
    node.send_signal(signal.SIGINT)
    assert node.wait(PATIENCE) == 0
    assert len(profile.Profile("../bo").load().rows) == 0
    assert np.array_equal(profile.Profile("ann").load().rows.key, ann.rows.key)


def test_a_full_disk_and_a_dying_worker_are_reported_and_outlived(rig):
    node = started(rig, "driver:=ann")
    (worker,) = named(node, WORKER)
    worker.rlimit(resource.RLIMIT_FSIZE, (100, 100))
    now = drive_until(rig, lambda: rig.reports(LEARNING, "the profile of 'ann' is not saved"), 0)

    worker.suspend()
    rig.drive(as_live(demo(now, now + 15)))
    worker.kill()
    now = drive_until(rig, lambda: rig.reports(LEARNING, "the worker died"), now + 15)
    now = drive_until(rig, lambda: rig.statuses[LEARNING].level == b"\x00", now)
    assert len(profile.Profile("ann").load().rows) > 50
    assert len(rig.heard[topics.NEXT]) >= 0.97 * now * 10

    (worker,) = named(node, WORKER)
    node.kill()
    rig.wait(lambda: not alive(worker))


def test_a_node_killed_in_a_burst_of_input_has_a_successor_that_hears(rig):
    for start in range(0, 36, 6):
        node = started(rig)
        rig.drive(demo(start, start + 2))
        rig.settle()
        assert rig.predicted_until > START + start + 1.8
        for sample in demo(start + 2, start + 5):
            rig.send(sample)
        rig.kill(node)
        for sample in demo(start + 5, start + 6):
            rig.send(sample)


def test_a_misspelt_parameter_is_one_line_and_a_foreign_one_passes(rig):
    assert rig.start_node("steering", "wheel_radius:=0.3", "steering.sing:=-1").wait(PATIENCE) == 1
    assert rig.output.strip().splitlines() == [
        "steering: unknown parameter 'steering.sing'; did you mean steering.sign?"
    ]
