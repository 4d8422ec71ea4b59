"""outputs.mcap against what the nodes would publish."""

from collections import defaultdict

import numpy as np
import pytest
import yaml
from drives import demo
from mcap.reader import make_reader

from driver_tl_ros import Navigation, Objects, SteeringPredictor, TrajectoryPredictor
from driver_tl_ros.adas import messages, topics
from driver_tl_ros.adas.traffic_messages import CONFLICT_POINT, OF_FUTURES, POINT
from driver_tl_ros.offline import outputs_bag
from driver_tl_ros.offline.replay import replay
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.standard import STORE, write_bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.signals.timeline import to_world

CAR_HEIGHT, OBJECT_HEIGHT = 412.5, 415.25


def on_a_hill():
    """The demo drive, with its objects in a world frame that has real heights."""
    pose = None
    for sample in demo(0, 25, objects=True):
        if isinstance(sample, Navigation):
            sample = pose = sample._replace(z=CAR_HEIGHT)
        elif isinstance(sample, Objects):
            if pose is None:
                continue
            heights = np.full(len(sample.ids), OBJECT_HEIGHT)
            sample = to_world(sample, pose)._replace(heights=heights)
        yield sample


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("hill")
    write_bag(folder / "drive", on_a_hill())
    replay(folder / "drive", folder, Parameters())
    return folder


@pytest.fixture(scope="module")
def logged(folder):
    found = defaultdict(list)
    with (folder / outputs_bag.FILE).open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            found[channel.topic].append(STORE.deserialize_cdr(message.data, schema.name))
    return found


def points(clouds, kind):
    return np.concatenate([np.frombuffer(each.data, kind) for each in clouds])


def published(folder, predictor, outputs, topic):
    """As a node does it: sample by sample, with every digit."""
    (output,) = (each for each in outputs if each.topic == topic)
    samples = Recording(folder / "drive", Parameters()).samples()
    values = [value for _, sample in samples for value in predictor.update(sample)]
    return [STORE.deserialize_cdr(output.encode(value, "map"), output.type) for value in values]


def test_what_is_published_lies_at_the_height_of_the_car_or_of_the_object(logged):
    assert {p.pose.position.z for path in logged[topics.PATH] for p in path.poses} == {CAR_HEIGHT}
    assert set(points(logged[topics.PATH_POINTS], messages.PATH_POINT)["z"]) == {CAR_HEIGHT}
    assert set(points(logged[topics.CONFLICTS], CONFLICT_POINT)["z"]) == {CAR_HEIGHT}
    assert set(points(logged[topics.TRAJECTORIES], POINT)["z"]) == {OBJECT_HEIGHT}


def test_the_paths_are_the_nodes_own_within_the_stated_rounding(folder, logged):
    sent = published(folder, SteeringPredictor(), messages.OF_PREDICTION, topics.PATH_POINTS)
    assert [each.header for each in logged[topics.PATH_POINTS]] == [each.header for each in sent]
    kept, exact = (points(each, messages.PATH_POINT) for each in (logged[topics.PATH_POINTS], sent))
    for name, error in {"x": 0.004, "y": 0.004, "yaw": 0.001, "speed": 0.016, "time": 0}.items():
        assert kept[name] == pytest.approx(exact[name], rel=0, abs=error)
    assert kept["std_across"] == pytest.approx(exact["std_across"], rel=0.063)
    assert not (kept["x"] * 128 % 1).any()  # which is what keeps the file small


def test_the_futures_are_the_nodes_own_within_the_stated_rounding(folder, logged):
    sent = published(folder, TrajectoryPredictor(), OF_FUTURES, topics.TRAJECTORIES)
    kept, exact = (points(each, POINT) for each in (logged[topics.TRAJECTORIES], sent))
    assert np.abs(kept["x"] - exact["x"]).max() < 0.016
    variances = [
        np.linalg.eigvalsh(np.array([[c["cov_xx"], c["cov_xy"]], [c["cov_xy"], c["cov_yy"]]]).T)
        for c in (kept, exact)
    ]
    np.testing.assert_allclose(*variances, rtol=0.13)


def test_each_topic_has_the_quality_of_service_that_the_nodes_offer(folder):
    with (folder / outputs_bag.FILE).open("rb") as file:
        channels = make_reader(file).get_summary().channels.values()
    assert len(channels) == 11
    for channel in channels:
        (qos,) = yaml.safe_load(channel.metadata["offered_qos_profiles"])
        assert (qos["reliability"], qos["durability"], qos["depth"]) == (1, 2, 10)  # rmw's codes
        deadline = qos["deadline"]["sec"] * 10**9 + qos["deadline"]["nsec"]
        assert deadline == (250_000_000 if channel.topic == topics.VALID else 2**63 - 1)
