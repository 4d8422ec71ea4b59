import math

import pytest
from vehicle_messages import DBC, can_frame, convert, message

from driver_tl_ros.samples import Automation, Indicator, LaneOffset, Steering


def values(kind, messages, *overrides):
    return [sample[1] for sample in convert(messages, *overrides)[0] if isinstance(sample, kind)]


def test_autoware_modes_in_which_a_machine_steers():
    modes = [message("autoware_vehicle_msgs/ControlModeReport", mode=mode) for mode in range(7)]
    assert values(Automation, modes) == [False, True, True, False, False, False, False]
    assert values(Automation, modes[:3], "automation.values:=[0]") == [True, False, False]


@pytest.mark.parametrize("package", ["ds_dbw_msgs", "dbw_ford_msgs"])
def test_a_dataspeed_report_gives_steering_and_automation(package):
    report = message(f"{package}/SteeringReport", enabled=True)
    assert convert([report])[0] == [Steering(100.0, 0.0), Automation(100.0, True)]
    assert values(Automation, [report], "automation.topic:=none") == []


def test_a_plain_flag_takes_its_time_of_arrival():
    flag = message("std_msgs/Bool", data=True)
    assert convert([flag], "automation.topic:=/Bool", received=5.0)[0] == [Automation(5.0, True)]
    assert values(Automation, [flag], "automation.topic:=/Bool", "automation.values:=false") == [0]


@pytest.mark.parametrize(
    ("msgtype", "field", "codes"),
    [
        ("autoware_vehicle_msgs/TurnIndicatorsReport", "report", (2, 3, 1)),
        ("ds_dbw_msgs/TurnSignalReport", "feedback__value", (1, 2, 3)),
        ("dbw_ford_msgs/Misc1Report", "turn_signal__value", (1, 2, 0)),
    ],
)
def test_indicators(msgtype, field, codes):
    assert values(Indicator, [message(msgtype, **{field: code}) for code in codes]) == [1, -1, 0]


def test_an_indicator_with_codes_of_its_own():
    items = [message("std_msgs/UInt8", data=code) for code in (1, 2, 0)]
    assert values(Indicator, items, "indicator.topic:=/UInt8", "indicator.right:=2") == [1, -1, 0]


def test_one_can_topic_serves_several_roles(tmp_path):
    (tmp_path / "car.dbc").write_text(DBC)
    settings = [
        f"steering.dbc:={tmp_path / 'car.dbc'}",
        "steering.signals:=STEER_MODULE_2.STEER_ANGLE_2",
        "indicator.signals:=[STALKS.LEFT_BLINKER, STALKS.RIGHT_BLINKER]",
        "automation.signals:=STALKS.LANE_KEEPER",
        "automation.values:=[2, 3]",
    ]
    data = ["01 00 00 00 20", "02 00 00 00 40", "00 00 00 00 60"]
    frames = [can_frame(0x11F, "00 00 00 00 00"), *(can_frame(307, each) for each in data)]
    assert values(Steering, frames, *settings) == [0.0]
    assert values(Indicator, frames, *settings) == [1, -1, 0]
    assert values(Automation, frames, *settings) == [False, True, False]


def test_a_lane_offset_in_centimetres_to_the_right():
    items = [message("geometry_msgs/PointStamped", point__y=y) for y in (50.0, 32767.0)]
    settings = ["topic:=/PointStamped", "field:=point.y", "scale:=-0.01"]
    seen, unseen = values(LaneOffset, items, *(f"lane_offset.{each}" for each in settings))
    assert seen == -0.5
    assert math.isnan(unseen)


def test_autowares_modes_are_read_by_their_names():
    def active(mode, **constants):
        report = message("autoware_vehicle_msgs/ControlModeReport", mode=mode)
        vars(report).update(constants)
        return convert([report])[0][0].active

    assert active(2, AUTONOMOUS=1, AUTONOMOUS_STEER_ONLY=2)
    assert active(1, AUTONOMOUS=1, MANUAL=2) and not active(2, AUTONOMOUS=1, MANUAL=2)
