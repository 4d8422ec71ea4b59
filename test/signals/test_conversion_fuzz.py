"""Whatever a message holds, its handler returns, and gives only usable samples."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from rosbags.interfaces import Nodetype
from vehicle_messages import DBC, STORE, convert, joint, odometry

from driver_tl_ros.samples import LaneOffset, Objects, RoadLine
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.transforms import TransformTree

KNOWN = [*catalog.STEERING, *catalog.OBJECTS, *catalog.AUTOMATION, *catalog.INDICATOR]
FLOATS = [0.0, 1.0, -1.0, 0.5, 48.1, 1e-320, 1e30, 1e308, -1e308, math.inf, math.nan]
TEXTS = [
    "",
    "map",
    "base_link",
    "steering_wheel",
    "objects",
    "number:x",
    "optical",
    "site",
    "details",
    "\0|\n",
]
INTEGERS = [0, 0, 1, 1, 2, 3, 5, 8, 100, 255]


def arbitrary(rng, kind, detail, wildness):
    """A value of a field; with little wildness, mostly valid, so that it gets past the guards."""
    if kind == Nodetype.NAME:
        if detail.endswith("Quaternion") and rng.random() > wildness:
            return STORE.types[detail](0.0, 0.0, 0.6, 0.8)
        fields = STORE.fielddefs[detail][1]
        return STORE.types[detail](*(arbitrary(rng, *field, wildness) for _, field in fields))
    if kind == Nodetype.BASE:
        floats = FLOATS if rng.random() < wildness else FLOATS[:5]
        pools = {"string": TEXTS, "bool": [False, True], "float32": floats, "float64": floats}
        pool = pools.get(detail[0], INTEGERS)
        return pool[rng.integers(len(pool))]
    count = detail[1] if kind == Nodetype.ARRAY else rng.integers(3)
    return [arbitrary(rng, *detail[0], wildness) for _ in range(count)]


def check(seed, msgtypes, *overrides, transforms=0):
    rng = np.random.default_rng(seed)
    wildness = rng.choice([0.02, 0.3])
    items = [arbitrary(rng, Nodetype.NAME, kind, wildness) for _ in range(8) for kind in msgtypes]
    tree = TransformTree()
    for _ in range(transforms):
        tree.add(arbitrary(rng, Nodetype.NAME, catalog.TF_TYPES[0], wildness), rng.random() < 0.5)
    samples, converter = convert(items, *overrides, tree=tree)
    assert "\n" not in "".join([converter.problems(), *converter.findings()])
    for sample in samples:
        if isinstance(sample, Objects):
            assert sample.positions.shape == sample.sizes.shape == (len(sample.ids), 2)
            assert np.isfinite(sample.positions).all()
            assert not np.isinf(np.column_stack(sample[4:6])).any()
            if sample.velocities is not None:
                assert sample.velocities.shape == sample.positions.shape
                assert not np.isinf(sample.velocities).any()
            assert not (sample.relative and sample.in_world)
        elif isinstance(sample, RoadLine):
            assert sample.points.shape[1:] == (2,) and len(sample.points) != 1
            assert np.isfinite(sample.points).all() and math.isfinite(sample.time)
        elif not isinstance(sample, LaneOffset):
            assert np.isfinite(sample[:6]).all()


@pytest.mark.parametrize("msgtype", sorted({*KNOWN, catalog.ODOMETRY} & STORE.types.keys()))
@given(seed=st.integers(0, 2**32))
def test_each_type(msgtype, seed):
    check(seed, [msgtype], "objects.mount_yaw:=1")


@given(seed=st.integers(0, 2**32))
def test_surroundings_in_any_frame(seed):
    objects = sorted(catalog.OBJECTS.keys() & STORE.types.keys())
    kinds = [objects[seed % len(objects)], catalog.ROAD[seed % len(catalog.ROAD)]]
    check(seed, [*kinds, catalog.ODOMETRY], transforms=12)


@given(seed=st.integers(0, 2**32))
def test_a_lane_camera(seed):
    names = ["marker_offset", "heading_angle", "curvature"]
    fields = ",".join(f"{side}_lane.{name}" for side in ("left", "right") for name in names)
    settings = [f"road.fields:={fields}", "road.topic:=/LaneModels", "road.factors:=2,0.1,0.001"]
    check(seed, ["derived_object_msgs/msg/LaneModels"], *settings)


@given(seed=st.integers(0, 2**32))
def test_the_joiner(seed):
    check(seed, [kinds[0] for kinds in catalog.PARTS.values()] * 4)


@given(seed=st.integers(0, 2**32))
def test_can_frames(tmp_path_factory, seed):
    path = tmp_path_factory.getbasetemp() / "fuzz.dbc"
    path.write_text(DBC.replace("BO_ 287", "BO_ 1"))
    signals = "steering.signals:=STEER_MODULE_2.STEER_ANGLE_2"
    check(seed, [catalog.CAN[0]] * 10, f"steering.dbc:={path}", signals)


def test_a_message_of_another_shape_is_counted():
    _, converter = convert([odometry()])
    assert converter.handlers["/Odometry"](joint(0.1), 0.0) == ()
    assert "malformed; check navigation.topic" in converter.problems()
