import pytest

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.signals.messages.catalog import JOINT_STATE, MARKERS, ODOMETRY, PARTS
from driver_tl_ros.signals.roles import assign

THREE = {f"/{part}": kinds[0] for part, kinds in PARTS.items()}


def chosen(topics, *overrides, **options):
    assignment = assign(topics, load(None, overrides), **options)
    return {role: choice.topic for role, choice in assignment.chosen.items()}


def test_a_setting_wins_then_the_default_then_the_only_fit():
    topics = {"/vehicle/steering": JOINT_STATE, "/joints": JOINT_STATE, "/odom": ODOMETRY}
    assert chosen(topics) == {"steering": "/vehicle/steering", "navigation": "/odom"}
    assert chosen(topics, "steering.topic:=joints")["steering"] == "/joints"
    assert "/odom" in assign(topics, load()).notes[1]


def test_several_fits_are_listed_with_the_setting():
    topics = {"/a": MARKERS, "/b": MARKERS, "/odom": ODOMETRY}
    with pytest.raises(UserError, match=r"/a, /b; choose one with objects\.topic"):
        chosen(topics)
    assert chosen(topics, "objects.topic:=none") == {"navigation": "/odom"}
    assert chosen(topics, roles=["navigation"]) == {"navigation": "/odom"}


def test_our_own_outputs_are_never_inputs():
    topics = {"/driver_tl/steering/next": JOINT_STATE, "/driver_tl/markers": MARKERS}
    assert chosen(topics) == {}
    with pytest.raises(UserError, match="outputs"):
        chosen(topics, "steering.topic:=/driver_tl/steering/next")


def test_missing_roles_are_returned_with_their_remedy():
    assert set(assign({}, load()).missing) == {"steering", "navigation"}
    missing = assign({"/can": "can_msgs/msg/Frame"}, load()).missing
    assert "steering.dbc and steering.signals" in missing["steering"]
    missing = assign({"/odom": ODOMETRY}, load(None, ["navigation.topic:=/odo"])).missing
    assert "did you mean /odom" in missing["navigation"]
    assert "automation" in assign({}, load(None, ["automation.topic:=/enabled"])).missing


def test_odometry_comes_before_three_topics_unless_those_are_named():
    joined = {part: f"/{part}" for part in PARTS}
    assert chosen(THREE) == joined
    assert chosen({**THREE, "/odom": ODOMETRY}) == {"navigation": "/odom"}
    assert chosen({**THREE, "/odom": ODOMETRY}, "navigation.imu_topic:=/imu") == joined
    assert chosen({"/imu": THREE["/imu"], "/imu2": THREE["/imu"]}) == {}
    with pytest.raises(UserError, match=r"navigation\.imu_topic"):
        chosen({**THREE, "/imu2": THREE["/imu"]})


def test_a_named_topic_of_an_unknown_type_asks_for_its_field():
    with pytest.raises(UserError, match=r"steering\.field"):
        chosen({"/wheel": "my_msgs/msg/Wheel"}, "steering.topic:=/wheel")
