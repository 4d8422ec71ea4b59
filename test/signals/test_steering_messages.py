import math

import pytest
from vehicle_messages import DBC, STORE, can_frame, convert, joint, message

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import Steering

TOYOTA = "steering.signals:=[STEER_ANGLE_SENSOR.STEER_ANGLE, STEER_ANGLE_SENSOR.STEER_FRACTION]"
BYD = "steering.signals:=STEER_MODULE_2.STEER_ANGLE_2"


@pytest.fixture
def dbc(tmp_path):
    (tmp_path / "car.dbc").write_text(DBC)
    return f"steering.dbc:={tmp_path / 'car.dbc'}"


def degrees(messages, *overrides):
    samples, _ = convert(messages, *overrides)
    return [round(math.degrees(s.angle), 1) for s in samples if isinstance(s, Steering)]


@pytest.mark.parametrize(
    ("item", "overrides"),
    [
        (joint(0.5236), []),
        (joint(30), ["steering.unit:=deg"]),
        (joint(-0.5236), ["steering.sign:=-1"]),
        (joint(0.0349), ["steering.unit:=tyre_rad"]),
        (joint(1), ["steering.unit:=tyre_deg", "steering.ratio:=30"]),
        (joint(300), ["steering.unit:=deg", "steering.scale:=0.1"]),
        (message("sensor_msgs/JointState", name=["a", "b"], position=[1, 0.5236]),
         ["steering.joint:=b"]),
        (message("autoware_vehicle_msgs/SteeringReport", steering_tire_angle=0.0349), []),
        (message("autoware_vehicle_msgs/SteeringReport", steering_tire_angle=2.0),
         ["steering.unit:=deg"]),
        (message("ackermann_msgs/AckermannDriveStamped", drive__steering_angle=0.0349), []),
        (message("ds_dbw_msgs/SteeringReport", steering_wheel_angle=30.0), []),
        (message("ds_dbw_msgs/SteeringReport", steering_wheel_angle=0.5236),
         ["steering.unit:=rad"]),
        (message("dbw_ford_msgs/SteeringReport", steering_wheel_angle=0.5236), []),
        (message("std_msgs/Float64", data=0.5236), ["steering.topic:=Float64"]),
        (message("sensor_msgs/Joy", axes=[0, 0.5236]),
         ["steering.topic:=/Joy", "steering.field:=axes[1]"]),
    ],
)  # fmt: skip
def test_every_type_and_unit_gives_the_same_angle_and_time(item, overrides):
    assert degrees([item], *overrides) == [30.0]
    assert convert([item], *overrides)[0][0].time == 100.0


def test_toyota_and_byd_frames(dbc):
    assert degrees([can_frame(0x25, "0F FE 00 00 D0 00 00 00")], dbc, TOYOTA) == [-3.3]
    assert degrees([can_frame(0x11F, "9C FF 00 00 00")], dbc, BYD) == [-10.0]


@pytest.mark.parametrize(
    ("name", "signals", "frame", "angle"),
    [
        ("toyota_2017", TOYOTA, can_frame(0x25, "0F FE 00 00 D0 00 00 00"), -3.3),
        ("byd_atto3", BYD, can_frame(0x11F, "9C FF 00 00 00"), -10.0),
    ],
)
def test_published_dbc_files(real_data, name, signals, frame, angle):
    assert degrees([frame], f"steering.dbc:={real_data}/can/{name}.dbc", signals) == [angle]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_dbc_as_windows_tools_save_it(tmp_path, encoding):
    path = tmp_path / "car.DBC"
    path.write_bytes(DBC.replace('"deg"', '"°"').replace("\n", "\r\n").encode(encoding))
    assert degrees([can_frame(0x11F, "9C FF 00 00 00")], f"steering.dbc:={path}", BYD) == [-10.0]


def test_foreign_frames_are_ignored_and_short_ones_counted(dbc):
    ignored = [{"is_rtr": True}, {"is_error": True}, {"is_extended": True}]
    frames = [can_frame(0x11F, "9C FF 00 00 00", **flags) for flags in ignored]
    samples, converter = convert([*frames, can_frame(1, "00"), can_frame(0x11F, "9C")], dbc, BYD)
    assert not samples
    assert ": 1 dropped: the frame is too short" in converter.problems()


def test_signals_of_two_messages_are_summed_once_both_have_come(dbc):
    both = "steering.signals:=STEER_MODULE_2.STEER_ANGLE_2,STEER_ANGLE_SENSOR.STEER_FRACTION"
    coarse, fine = can_frame(0x11F, "9C FF 00 00 00"), can_frame(0x25, "00 00 00 00 D0 00 00 00")
    assert degrees([coarse, fine, coarse], dbc, both) == [-10.3]


@pytest.mark.parametrize("name", ["", "c", "can", "can0", "vehicle_can"])
def test_serialized_frames_are_filtered_by_id(dbc, name):
    _, converter = convert([can_frame(1, "00")], dbc, BYD)
    for frame_id in (0x11F, 0x11E):
        data = STORE.serialize_cdr(can_frame(frame_id, "00", frame=name), "can_msgs/msg/Frame")
        ros1 = STORE.cdr_to_ros1(data, "can_msgs/msg/Frame")
        assert converter.prefilter("/Frame")(data) == (frame_id == 0x11F)
        assert converter.prefilter("/Frame", ros1=True)(ros1) == (frame_id == 0x11F)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["steering.signals:=STEER_ANGLE_2"], "did you mean STEER_MODULE_2.STEER_ANGLE_2"),
        ([BYD, "steering.dbc:="], "set steering.dbc"),
        ([BYD, "steering.dbc:=/no/such.dbc"], "check steering.dbc"),
        ([BYD, f"steering.dbc:={pytest.__file__}"], "not a valid DBC"),
        ([BYD, "steering.field:=id"], "only one of"),
        (["steering.topic:=/Frame", "steering.field:=__class__"], "must be a path"),
        (["steering.topic:=/Frame"], "set steering.dbc and steering.signals"),
    ],
)
def test_wrong_settings_are_named(dbc, overrides, words):
    with pytest.raises(UserError, match=words):
        convert([can_frame(1, "00")], dbc, *overrides)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (joint(math.nan), "NaN"),
        (joint(0.1, time=0), "offset of -100 s from the time of arrival: set steering.stamp:="),
        (joint(57.2), "steering.unit"),
        (message("sensor_msgs/JointState", name=["steering_wheel"]), "no position"),
        (message("sensor_msgs/JointState", name=["tyre"], position=[0]), "steering.joint.*tyre"),
    ],
)
def test_a_bad_message_is_counted_and_dropped(bad, words):
    samples, converter = convert([joint(0.1), bad, bad, joint(0.2)])
    assert [sample.angle for sample in samples] == [0.1, 0.2]
    assert converter.problems().startswith("/JointState: 2 dropped")
    assert all(part in converter.problems("steering") for part in words.split(".*"))
    assert converter.problems("navigation") == converter.problems(since=101.0) == ""


def test_a_wrong_field_lists_the_right_ones():
    _, converter = convert([joint(0.1)], "steering.field:=angle")
    assert "header, name, position" in converter.problems()


def test_degrees_read_as_radians_go_on_to_the_signal_check():
    assert len(convert([joint(angle) for angle in range(90)])[0]) == 90


def test_stamp_and_offset_settings():
    assert convert([joint(0.1, 0)], "steering.stamp:=receive", received=7.0)[0][0].time == 7.0
    assert convert([joint(0.1, 118)], "steering.time_offset:=-18")[0][0].time == 100.0


SIZE_AND_SIGN = """VERSION ""
BS_:
BO_ 200 WHEEL: 8 EPS
 SG_ SIZE : 0|13@1+ (0.1,0) [0|800] "deg" EPS
 SG_ NEGATIVE : 13|1@1+ (1,0) [0|1] "" EPS
 SG_ ANGLE : 16|16@1- (0.1,0) [0|0] "deg" EPS

VAL_ 200 SIZE 0 "straight" 8190 "starting" 8191 "invalid" ;
VAL_ 200 NEGATIVE 0 "left" 1 "right" ;
VAL_ 200 ANGLE 32768 "SNA" ;
"""
SIZE, SIGN = "steering.signals:=WHEEL.SIZE", "steering.sign_signal:=WHEEL.NEGATIVE"


def written(folder, text):
    (folder / "car.dbc").write_text(text)
    return f"steering.dbc:={folder / 'car.dbc'}"


@pytest.mark.parametrize(
    "text",
    [
        SIZE_AND_SIGN,
        SIZE_AND_SIGN.replace("BS_:", "BS_: 500000 : 0,0"),
        SIZE_AND_SIGN.replace(" 200 ", f" {200 + 2**31} "),
        SIZE_AND_SIGN + 'CM_ BO_ 200 "no semicolon"\nVAL_ 200 GONE 0 "off"\nVAL_ 9 GONE 0 "off" ;',
        SIZE_AND_SIGN + 'BO_ 419361024 OTHER: 8 EPS\n SG_ 2_LEVEL : 0|8@ (1,0) [0|] "" EPS\n',
    ],
    ids=["plain", "bit rate", "flagged id", "stale lines", "broken message"],
)
def test_a_size_and_a_sign_and_no_named_code(tmp_path, text):
    frames = [can_frame(200, data) for data in ("6400", "6420", "0000", "FF1F", "FE3F")]
    assert degrees(frames, written(tmp_path, text), SIZE, SIGN) == [10.0, -10.0, 0.0]
    assert (
        "code for 'invalid'" in convert(frames, written(tmp_path, text), SIZE, SIGN)[1].problems()
    )


def test_a_signed_signals_code_may_be_written_unsigned(tmp_path):
    frames = [can_frame(200, "00000080"), can_frame(200, "00009CFF")]
    settings = written(tmp_path, SIZE_AND_SIGN), "steering.signals:=WHEEL.ANGLE"
    assert degrees(frames, *settings) == [-10.0]
    assert "SNA" in convert(frames, *settings)[1].problems()


def test_a_size_alone_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"steering\.sign_signal.*WHEEL\.NEGATIVE"):
        convert([can_frame(200, "6400")], written(tmp_path, SIZE_AND_SIGN), SIZE)


def test_a_sign_in_a_field_and_an_offset():
    item = message("sensor_msgs/Joy", axes=[0.5], buttons=[1])
    fields = "steering.topic:=/Joy", "steering.field:=axes[0]", "steering.sign_signal:=buttons[0]"
    assert convert([item], *fields, "steering.offset:=0.25")[0][0].angle == -0.75
