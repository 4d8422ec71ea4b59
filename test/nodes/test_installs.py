"""The package as pip and colcon install it, run away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from drives import demo

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from endings import assert_ctrl_c_is_quiet
from sensor_msgs.msg import JointState

from benchmarks.rig import PATIENCE, alive, named
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import Navigation, Steering
from driver_tl_ros.system import topics

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=["pip", "colcon"])
def prefix(request, tmp_path_factory):
    work = tmp_path_factory.mktemp(request.param)
    unwanted = shutil.ignore_patterns(
        ".*", "build", "install", "log", "out", "*.egg-info", "__pycache__"
    )
    source, prefix = shutil.copytree(ROOT, work / "source", ignore=unwanted), work / "install"
    if request.param == "pip":
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
        command = ["pip", "install", *options, "--prefix", prefix, source]
    else:
        pytest.importorskip("colcon_ros", reason="colcon is absent")
        command = ["colcon", "build", "--merge-install", "--base-paths", source]
    subprocess.run([sys.executable, "-m", *command], cwd=work, check=True)
    shutil.rmtree(source)
    return prefix


@pytest.fixture
def installed(rig, prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (packages,) = [path.parent for path in prefix.glob("**/*-packages/driver_tl_ros")]
    folders = {
        "PYTHONPATH": packages,
        "AMENT_PREFIX_PATH": prefix,
        "PATH": sysconfig.get_path("scripts"),
    }
    for name, folder in folders.items():
        rig.environment[name] = os.pathsep.join(
            filter(None, [str(folder), rig.environment.get(name)])
        )
    where = [sys.executable, "-c", "import driver_tl_ros; print(driver_tl_ros.__file__)"]
    assert str(prefix) in subprocess.check_output(where, env=rig.environment, text=True)
    return rig


@pytest.fixture
def launch(installed):
    pytest.importorskip("launch_ros", reason="launch_ros is absent")
    command = "ros2", "launch", "driver_tl_ros", "adapt.launch.py", "rviz:=false"
    return lambda *arguments: installed.start(*command, f"domain:={installed.domain}", *arguments)


def test_the_command_runs_the_built_in_drive_and_writes_a_report(installed, prefix):
    (command,) = prefix.glob("**/bin/driver-tl")
    options = "--bag", "demo", "--rate", "5", "--no-rviz", "--domain", str(installed.domain)
    run = installed.start(str(command), "run", *options)
    installed.wait(lambda: len(installed.heard[topics.NEXT]) > 20)
    run.terminate()
    write_bag(Path("bag"), demo(0, 5))
    assert installed.start(str(command), "replay", "bag", "--out", "out").wait(PATIENCE) == 0
    assert Path("out/report.html").exists()
    assert (prefix / "share/driver_tl_ros/config/overlay.rviz").is_file()
    assert os.access(prefix / "lib/driver_tl_ros/steering_node", os.X_OK)


def test_ros2_launch_plays_the_demo_respawns_and_ends_quietly(installed, launch):
    run = launch("bag:=demo", "rate:=5")
    installed.wait(lambda: len(installed.heard[topics.NEXT]) > 20)
    installed.kill(named(run, "steering")[0])
    before = len(installed.heard[topics.NEXT])
    installed.wait(lambda: len(installed.heard[topics.NEXT]) > before + 20)
    assert_ctrl_c_is_quiet(installed, run)


def test_ros2_launch_ends_with_its_bag_and_refuses_a_missing_one(installed, launch):
    write_bag(Path("my bag"), demo(0, 5))
    Path("car.yaml").write_text("/**:\n  ros__parameters:\n    vehicle: {wheelbase: 3}\n")
    run = launch("bag:=my bag", "rate:=4", "params_file:=car.yaml", "driver:=007")
    installed.await_exit(run)
    assert run.returncode == 0
    assert len(installed.heard[topics.NEXT]) > 40
    assert installed.value("steering learning", "driver") == "007"
    assert "Hold last value" in installed.output
    assert launch("bag:=absent").wait(PATIENCE) == 1
    assert "there is no recording at absent" in installed.output


def test_no_node_outlives_a_terminated_launch(installed, launch):
    run = launch("bag:=demo", "trajectory:=false")
    installed.wait(lambda: installed.heard[topics.NEXT])
    family = run.children(recursive=True)
    run.terminate()
    installed.wait(lambda: not any(map(alive, family)), patience=100)
    assert len(installed.heard[topics.NEXT]) < 1000  # the drive was not played to its end


def test_no_node_outlives_a_launch_that_is_terminated_as_they_start(installed, launch):
    run = launch("trajectory:=false")
    installed.wait(lambda: named(run, "steering"))
    family = run.children(recursive=True)
    run.terminate()
    run.wait()
    installed.wait(lambda: not any(map(alive, family)), patience=100)


PARENT = """<launch>
  <arg name="rviz" default="true"/>
  <set_parameter name="wheel_radius" value="0.38"/>
  <push-ros-namespace namespace="car2"/>
  <include file="$(find-pkg-share driver_tl_ros)/launch/adapt.launch.py">
    <arg name="trajectory" value="false"/>
  </include>
</launch>"""


def test_another_launch_file_may_include_ours_once(installed, launch):
    Path("parent.launch.xml").write_text(PARENT)
    heard = installed.listen(f"/car2{topics.NEXT}", JointState)
    run = installed.start("ros2", "launch", "parent.launch.xml")
    installed.wait(lambda: "car2/driver_tl: steering" in installed.statuses)
    installed.connect(Steering, Navigation, node="/car2/driver_tl/steering")
    installed.drive(demo(0, 2))
    installed.wait(lambda: heard)
    assert "died" not in installed.output and not installed.heard[topics.NEXT]

    assert installed.start("ros2", "launch", "parent.launch.xml").wait(PATIENCE) == 1
    assert "running already, in /car2/driver_tl" in installed.output
    assert_ctrl_c_is_quiet(installed, run)


def test_a_node_that_cannot_start_ends_the_launch_with_its_reason(installed, launch):
    installed.start_node("steering")
    installed.await_report()
    installed.pass_time(3)
    assert launch("trajectory:=false").wait(PATIENCE) == 1
    assert "/driver_tl/steering is running already" in installed.output
    assert "the steering node cannot start" in installed.output
