"""A replay, an old drive or a second launch must leave the car's nodes and files alone."""

import re
import time

import pytest
from drives import START, demo

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is absent")
from live import drive_until, started  # noqa: E402
from rosgraph_msgs.msg import Clock  # noqa: E402
from sensor_msgs.msg import JointState  # noqa: E402

from benchmarks.rig import LEARNING, PATIENCE, TRAJECTORY, Rig, as_live  # noqa: E402
from driver_tl_ros.recordings.bags.standard import TOPICS, write_bag  # noqa: E402
from driver_tl_ros.road.roads import RoadsFile  # noqa: E402
from driver_tl_ros.samples import Navigation, Objects, Steering  # noqa: E402
from driver_tl_ros.steering import profile  # noqa: E402
from driver_tl_ros.system import topics  # noqa: E402

STEERING_ALONE = "--no-rviz", "--no-trajectory"


def test_a_replay_reaches_neither_the_shells_domain_nor_one_in_use(rig, tmp_path):
    write_bag(tmp_path / "bag", demo(0, 4))
    with Rig(domain=87) as car:
        for each in (rig, car):
            each.listen("/vehicle/steering", JointState)
            each.listen("/clock", Clock)
        run = rig.command("run", "--bag", str(tmp_path / "bag"), "--rate", "4", *STEERING_ALONE)
        rig.wait(lambda: "ros2 topic echo" in rig.output)
        with Rig(domain=int(re.search(r"ROS_DOMAIN_ID=(\d+)", rig.output)[1])) as listener:
            listener.await_exit(run)
        assert listener.heard[topics.NEXT]
        for each in (rig, car):
            each.settle()
            assert not any(each.heard.values())


def test_an_old_drive_changes_nothing_stored(rig, private_state, tmp_path):
    pytest.importorskip("torch")
    roads = tmp_path / "roads.npz"
    run = rig.command("run", "--no-rviz", "--driver", "ann", "-p", f"roads:={roads}")
    rig.connect(Objects, Navigation, node=TRAJECTORY)
    rig.connect(Steering, Navigation)
    rig.drive(demo(0, 40, objects=True))
    rig.wait(lambda: rig.reports("navigation input", "use_sim_time:=true"))
    rig.pass_time(3)
    assert len(rig.heard[topics.NEXT]) > 380
    rig.wait(lambda: not rig.reports("navigation input", "use_sim_time:=true"))
    run.terminate()
    assert run.wait(PATIENCE) == 0
    assert not [path for path in private_state.rglob("*") if path.is_file()]
    assert RoadsFile(roads).load().kilometres == 0


def test_a_car_whose_clock_is_off_learns_until_a_bag_player_appears(rig):
    started(rig)
    behind = round(time.time() - START) - 137
    now = drive_until(rig, profile.stored, 0, behind)

    player = rclpy.create_node("rosbag2_player", context=rig.node.context)
    player.create_publisher(JointState, TOPICS[Steering][0], 10)
    rig.wait(lambda: rig.reports("navigation input", "ros2 bag play"))
    rig.wait(lambda: rig.reports("steering input", "2 publishers: /rig, /rosbag2_player"))
    samples = rig.value(LEARNING, "samples")
    rig.drive(as_live(demo(now, now + 30), behind))
    rig.await_report()
    assert rig.value(LEARNING, "samples") == samples


def test_a_second_launch_stops_unless_it_has_a_namespace(rig):
    first = rig.command("run", *STEERING_ALONE)
    rig.connect(Steering, Navigation)
    assert rig.command("run", *STEERING_ALONE).wait(PATIENCE) == 1
    assert "the nodes are running already" in rig.output

    rig.pass_time(3)
    # This one cannot see the first launch's claim, like a launch on another computer.
    assert rig.start_node("steering").wait(PATIENCE) == 1
    assert "/driver_tl/steering is running already" in rig.output

    other = rig.listen(f"/car2{topics.NEXT}", JointState)
    rig.command("run", "--namespace", "car2", *STEERING_ALONE)
    rig.wait(lambda: "car2/driver_tl: steering" in rig.statuses)
    rig.connect(Steering, Navigation, node="/car2/driver_tl/steering")
    rig.drive(demo(0, 3))
    rig.settle()
    assert len(rig.heard[topics.NEXT]) == len(rig.next_angles()) > 25
    assert other and first.poll() is None
