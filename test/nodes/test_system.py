"""Whole runs: the player and all the nodes, as `driver-tl` starts them."""

import json
from itertools import count

import numpy as np
import pytest
from drives import START, demo, published
from predicting import Core

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from endings import assert_ctrl_c_is_quiet
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import SetBool
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.rig import PATIENCE, TRAJECTORY, named, seconds
from driver_tl_ros import read_samples
from driver_tl_ros.adas.traffic_messages import POINT
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.system import topics

RAV4 = {
    "rav4_standard": [],
    "rav4_ros1.bag": [],
    "rav4_autoware": ["steering.ratio:=16.88"],
    "rav4_can_oxts": [
        "steering.dbc:={data}/can/toyota_2017.dbc",
        "steering.signals:=[STEER_ANGLE_SENSOR.STEER_ANGLE,STEER_ANGLE_SENSOR.STEER_FRACTION]",
    ],
}


def played(rig, bag, rate, *overrides):
    """The next angle by the tick that it was predicted from."""
    rig.heard[topics.NEXT].clear()
    options = [word for override in overrides for word in ("-p", override)]
    run = rig.replay(
        "run", "--bag", str(bag), "--rate", str(rate), "--no-trajectory", "--no-rviz", *options
    )
    rig.await_exit(run)
    assert run.returncode == 0, rig.output
    return rig.next_angles()


def test_the_demo_learns_and_agrees_with_offline_even_when_it_outruns_the_nodes(
    rig, tmp_path, private_state
):
    run = rig.replay("demo", "--rate", "100", "--out", str(tmp_path / "out"))
    rig.await_exit(run)
    assert run.returncode == 0, rig.output
    assert "Hold last value" in rig.output
    assert rig.output.rstrip().endswith(str(tmp_path / "out" / "report.html"))
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["refits_adopted"] + summary["refits_rejected"] >= 1
    assert summary["scenario_changes"] == (3 if summary["trajectory"] else 0)
    assert not private_state.exists()

    core = Core().feed(demo(0, np.inf, objects=True))
    live, offline = published(tmp_path / "out", 0.5), core.by_tick()
    assert summary["lane_changes"] == len(core.lane_changes) > 10
    assert live.keys() == offline.keys()
    assert len(rig.heard[topics.NEXT]) >= 0.99 * len(live)
    differences = np.array([live[tick] - each.mean[4] for tick, each in offline.items()])
    # Afterwards a refit may take effect later than it does offline.
    unadapted = [each.refits == 0 for each in offline.values()]
    assert np.abs(differences[unadapted]).max() < 1e-7


def test_dead_nodes_return_with_the_present_choices_and_ctrl_c_is_quiet(rig):
    pytest.importorskip("torch")
    run = rig.command("run", "--driver", "ann", "--no-rviz")
    rig.wait(lambda: "trajectories" in rig.statuses)
    rig.connect(Steering, Navigation)
    assert rig.command("drivers", "switch", "bo").wait(PATIENCE) == 0

    assert rig.call("/driver_tl/trajectory/pause", SetBool, data=True).success

    named(run, "trajectory")[0].kill()
    rig.drive(demo(0, 5))
    rig.settle()
    assert len(rig.heard[topics.NEXT]) >= 48
    (steering,) = named(run, "steering")
    rig.kill(steering)
    rig.wait(lambda: {"trajectories", "steering learning"} <= rig.statuses.keys())
    assert rig.value("steering learning", "driver") == "bo"
    assert rig.reports("trajectories", "paused")

    assert rig.command("status").wait(PATIENCE) in (0, 1)
    assert "driver: bo" in " ".join(rig.output.split())

    assert_ctrl_c_is_quiet(rig, run)


def test_futures_and_markers_follow_the_objects(rig, private_state):
    pytest.importorskip("torch")
    clouds, arrays = (
        rig.listen(topics.TRAJECTORIES, PointCloud2),
        rig.listen(topics.MARKERS, MarkerArray),
    )
    rig.command("run", "--no-rviz", "--use-sim-time")
    rig.wait(lambda: arrays and "trajectories" in rig.statuses)
    rig.connect(Objects, Navigation, node=TRAJECTORY)
    rig.connect(Steering, Navigation)
    ticks, boxes, times = iter(range(20_000)), [], []

    def drawn_after_a_tick(ids):
        """Northbound at 20 m/s in UTM, behind A and beside B."""
        tick = next(ticks)
        now, places = START + tick / 10, np.array([[30.0, 0.0], [5.0, 3.5]])[2 - len(ids) :]
        rig.send(Steering(now, 0.0))
        rig.send(Navigation(now, 5e5, 5e6 + 2.0 * tick, np.pi / 2, 20.0, 0.0))
        rig.send(Objects(now, False, ids, places, np.zeros(len(ids)), np.full((len(ids), 2), 2.0)))
        rig.settle()
        return now, [each for each in arrays[-1].markers if each.action == Marker.ADD]

    # The nodes find each other in their own time, so each scene goes on until it is drawn.
    for ids, least in ((("A", "B"), 40), (("B",), 10), ((), 10)):
        for done in count(1):
            now, added = drawn_after_a_tick(ids)
            layers = {each.ns for each in added}
            found = {round(each.pose.position.x): each.id for each in added if each.ns == "objects"}
            drawn = layers >= {"car", "wheel", "path", "status"} and len(found) == len(ids)
            if done >= least and drawn and ("futures" in layers) == bool(ids) and clouds:
                break
        boxes.append(found)
        times.append(now)
    assert [sorted(each) for each in boxes] == [[5, 30], [5], []]
    assert boxes[0][5] == boxes[1][5]
    for array in arrays:
        assert len({(each.ns, each.id) for each in array.markers}) == len(array.markers)
        assert all(
            each.header.frame_id == "base_link" and each.lifetime.sec for each in array.markers
        )
        assert all(each.action != Marker.DELETEALL for each in array.markers)

    cloud = [each for each in clouds if seconds(each.header.stamp) < times[0] + 0.05][-1]
    driven = 20 * (seconds(cloud.header.stamp) - START)
    points = np.frombuffer(cloud.data, POINT)
    ends = np.sort(points[(points["mode"] == 0) & (points["time"] > 3.95)], order="y")
    assert ends["x"] - 5e5 == pytest.approx([-3.5, 0], abs=2)
    assert ends["y"] - 5e6 == pytest.approx([driven + 5 + 80, driven + 30 + 80], abs=6)
    assert (ends["cov_xx"] * ends["cov_yy"] > ends["cov_xy"] ** 2).all()
    assert not private_state.exists()


def test_without_torch_steering_runs_and_one_line_says_what_to_install(rig, tmp_path):
    with (rig.folder / "sitecustomize.py").open("a") as file:
        file.write("import sys\nsys.modules['torch'] = None\n")
    write_bag(tmp_path / "bag", demo(0, 4, objects=True))
    run = rig.replay("run", "--bag", str(tmp_path / "bag"), "--rate", "2", "--no-rviz")
    rig.await_exit(run)
    assert run.returncode == 0
    assert rig.output.count("pip install torch") == 1
    assert "Hold last value" in rig.output
    assert len(rig.heard[topics.NEXT]) > 30


def test_a_setting_that_would_end_a_node_is_one_line_before_any_starts(rig):
    assert rig.command("run", "-p", "steering.field:=a..b").wait(PATIENCE) == 1
    assert rig.output.startswith("driver-tl: steering.field must be a path")


@pytest.mark.parametrize("fault", ["position_in_degrees", "mounted_backwards"])
def test_a_real_fault_that_the_player_corrects_is_not_corrected_again(rig, real_data, fault):
    bag = real_data / "faults" / fault
    assert played(rig, bag, 50).keys() == Core().feed(read_samples(bag)).by_tick().keys()


def test_a_real_lap_is_answered(rig, real_data):
    assert len(played(rig, real_data / "bags" / "genesis_cpg_slow_lap", 25)) >= 0.95 * 3611


def test_four_forms_of_one_real_drive_agree_through_the_player(rig, real_data):
    runs = [
        played(
            rig, real_data / "bags" / name, 15, *(each.format(data=real_data) for each in overrides)
        )
        for name, overrides in RAV4.items()
    ]
    ticks = sorted(set.intersection(*map(set, runs)))
    assert len(ticks) >= 0.95 * 600
    angles = np.degrees([[run[tick] for tick in ticks] for run in runs])
    assert np.sqrt(((angles - angles[0]) ** 2).mean(axis=1)).max() < 0.05
