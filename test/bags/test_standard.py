import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from vehicle_messages import STORE

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.bags.standard import TOPICS, encode, standard_inputs, write_bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import (
    Automation,
    EarthFix,
    Indicator,
    LaneOffset,
    Navigation,
    Objects,
    RoadLine,
    Steering,
)
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.roles import assign

CAR = load(None, ["steering.sign:=-1", "steering.unit:=deg", "objects.mount_x:=2", "driver:=ann"])
TIME, ANGLE, METRES = st.floats(1e9, 2e9), st.floats(-3, 3), st.floats(-1e3, 1e3)
UNKNOWN = st.just(math.nan)
FIX = st.builds(EarthFix, ANGLE, ANGLE, METRES, METRES)
SIZE = st.floats(0.1, 20) | UNKNOWN


@st.composite
def objects(draw):
    ids = draw(st.lists(st.integers() | st.text(), unique=True, max_size=4))
    ids += [None] * draw(st.integers(0, 2))
    rows = [draw(st.tuples(METRES, METRES, ANGLE | UNKNOWN, SIZE, SIZE)) for _ in ids]
    table = np.reshape(rows, (-1, 5))
    time, in_world = draw(TIME), draw(st.booleans())
    seen = Objects(time, in_world, tuple(ids), table[:, :2], table[:, 2], table[:, 3:])
    if ids and draw(st.booleans()):
        others = [draw(st.tuples(ANGLE, ANGLE) | st.just((math.nan,) * 2)) for _ in ids[1:]]
        velocities = np.array([draw(st.tuples(ANGLE, ANGLE)), *others])
        seen = seen._replace(velocities=velocities, relative=not in_world and draw(st.booleans()))
    if ids and in_world and draw(st.booleans()):
        seen = seen._replace(heights=np.array([draw(st.floats(1, 3e3)) for _ in ids]))
    classes = np.array([draw(st.integers(0, 6)) for _ in ids])
    return seen._replace(classes=classes if classes.any() else None)


@st.composite
def road_lines(draw):
    points = draw(st.just([]) | st.lists(st.tuples(METRES, METRES), min_size=2, max_size=4))
    return RoadLine(
        draw(TIME), draw(st.booleans()), np.reshape(points, (-1, 2)), draw(st.booleans())
    )


SAMPLES = st.one_of(
    st.builds(Steering, TIME, ANGLE),
    st.builds(
        Navigation,
        TIME,
        METRES,
        METRES,
        ANGLE,
        st.floats(-60, 60),
        ANGLE,
        st.none() | FIX,
        st.booleans(),
        z=METRES,
        yaw_rate_delay=st.just(0.0) | st.floats(0.01, 3),
    ),
    objects(),
    road_lines(),
    st.builds(Automation, TIME, st.booleans()),
    st.builds(LaneOffset, TIME, ANGLE | UNKNOWN),
    st.builds(Indicator, TIME, st.integers(-1, 1)),
)


def assert_round_trip(samples, decode):
    inputs = standard_inputs(CAR)
    converter = Converter(assign(dict(TOPICS.values()), inputs), inputs)

    def round_trip(sample):
        topic, msgtype = TOPICS[type(sample)]
        (result,) = converter.handlers[topic](decode(encode(sample), msgtype), 0.0)
        return result

    for sample in samples:
        if isinstance(sample, RoadLine):  # a path is placed by the car's pose
            round_trip(Navigation(sample.time, 1e5, 0.0, 0.0, 0.0, 0.0))
        result = round_trip(sample)
        assert (type(result), result.time) == (type(sample), sample.time)
        for got, wanted in zip(result, sample, strict=True):
            if wanted is None or isinstance(wanted, tuple | bool):
                assert got == wanted
            else:
                np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-14)


@given(st.lists(SAMPLES, max_size=20))
def test_the_round_trip_is_lossless(samples):
    assert_round_trip(samples, STORE.deserialize_cdr)


@pytest.fixture(scope="module")
def rclpy_decode():
    serialization = pytest.importorskip("rclpy.serialization", reason="rclpy is not installed")

    def decode(data, msgtype):
        package, _, name = msgtype.split("/")
        kind = getattr(pytest.importorskip(f"{package}.msg"), name)
        return serialization.deserialize_message(data, kind)

    return decode


@given(samples=st.lists(SAMPLES, max_size=20))
def test_the_round_trip_is_lossless_through_rclpy(rclpy_decode, samples):
    plain = [s for s in samples if not any("\0" in str(each) for each in getattr(s, "ids", ()))]
    assert_round_trip(plain, rclpy_decode)


def test_standard_inputs_keep_all_else():
    assert standard_inputs(CAR).driver == "ann"


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_written_bags_are_reproducible_and_labelled(tmp_path, storage):
    samples = [Steering(5.0, 0.1), (5.5, Navigation(5.25, 1.0, 2.0, 0.0, 3.0, 0.0))]
    first, second = tmp_path / "a" / "bag", tmp_path / "b" / "bag"
    for path in (first, second):
        write_bag(path, samples, storage, {"simulated": "true"})
    assert all(file.read_bytes() == (second / file.name).read_bytes() for file in first.iterdir())
    recording = Recording(first, standard_inputs(load()))
    assert recording.simulated
    assert list(recording.samples()) == [(5.0, samples[0]), samples[1]]
    with pytest.raises(UserError, match="exists already"):
        write_bag(first, samples)
