"""How a replay's domain and environment are chosen. Needs no ROS."""

import shlex
import socket
from contextlib import ExitStack

import pytest

from driver_tl_ros.errors import UserError
from driver_tl_ros.system import isolation
from driver_tl_ros.system.description import from_arguments

AUTOWARE = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", "CYCLONEDDS_URI": "file:///cyclonedds.xml"}


def launch(included=False, **given):
    return from_arguments({"rviz": "false", "trajectory": "false", **given}, included)


def domain_of(**given):
    run = launch(**given)
    with run.resources:
        return int(run.environment["ROS_DOMAIN_ID"])


@pytest.mark.parametrize("shell", ["5", "87", "087"])
def test_only_the_argument_chooses_a_replays_domain(monkeypatch, shell):
    monkeypatch.setenv("ROS_DOMAIN_ID", shell)
    assert domain_of(bag="demo") in set(isolation.REPLAY_DOMAINS) - {int(shell)}
    assert domain_of(bag="demo", domain="12") == 12


def test_a_domain_with_an_open_port_or_another_replay_is_passed_over(monkeypatch):
    monkeypatch.setattr(isolation, "REPLAY_DOMAINS", range(20, 23))
    with ExitStack() as claims, socket.socket(type=socket.SOCK_DGRAM) as car:
        car.bind(("127.0.0.1", 7400 + 250 * 20 + 10))
        assert [isolation.claim_free_domain({}, "/a", claims) for _ in range(2)] == [21, 22]
        with pytest.raises(UserError, match="all in use"):
            isolation.claim_free_domain({}, "/a", claims)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"bag": "demo", "domain": "233"}, "from 0 to 232"),
        ({"bag": "demo", "domain": "-1"}, "whole number"),
        ({"domain": "12"}, "On a car, set ROS_DOMAIN_ID"),
        ({"ros_namespace": "my car"}, "a namespace is"),
        ({"global_params": [("steering.sing", -1)]}, "did you mean steering.sign"),
    ],
)
def test_a_wrong_argument_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        launch(**given)


@pytest.mark.parametrize("middleware", ["rmw_zenoh_cpp", "rmw_connextdds", "rmw_iceoryx_cpp"])
def test_a_middleware_that_cannot_be_confined_plays_nothing(monkeypatch, middleware):
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)
    with pytest.raises(UserError, match=f"not played, because {middleware} cannot be kept"):
        launch(bag="demo", domain="13")
    launch(ros_namespace=middleware).resources.close()  # a car may use any


@pytest.mark.parametrize("distribution", ["humble", "jazzy"])
def test_no_setting_of_the_shell_reaches_the_replay_or_its_listener(distribution):
    shell = dict.fromkeys(isolation.REACHING_OUT, "car") | AUTOWARE | {"ROS_DISTRO": distribution}
    line = shlex.split(isolation.listening_command(shell, 87, "/driver_tl"))
    listener = shell | dict(word.split("=", 1) for word in line[: line.index("ros2")])
    for environment in (isolation.confined(shell, 87), listener):
        assert not {"car", AUTOWARE["CYCLONEDDS_URI"]} & set(environment.values())
        assert (environment.get("ROS_LOCALHOST_ONLY") == "1") == (distribution == "humble")


def test_an_including_launch_file_keeps_its_rviz_and_its_own_parameters():
    theirs = [("wheel_radius", 0.3), ("steering.sign", -1), ("use_sim_time", True), "/their.yaml"]
    run = launch(included=True, rviz="true", global_params=theirs, ros_namespace="/included")
    with run.resources:
        assert "rviz" not in [process.name for process in run.processes]
        lines = run.parameter_file.read_text().split()
    assert "steering.sign:" in lines and "wheel_radius:" not in lines
    assert lines[lines.index("use_sim_time:") + 1] == "true"
