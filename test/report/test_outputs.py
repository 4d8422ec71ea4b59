"""The tables and the bag of an output folder, against each other and independent readers."""

import json
import shutil
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import yaml
from drives import demo
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.destinations import claim_folder
from driver_tl_ros.offline.replay import OUTPUTS
from driver_tl_ros.recordings.bags.standard import write_bag


@pytest.fixture(scope="module")
def published(out):
    """By topic, (log time, message), decoded by nothing but the schemas in the file."""
    store, found = get_typestore(Stores.EMPTY), defaultdict(list)
    with (out / "outputs.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            if schema.name not in store.types:
                store.register(get_types_from_msg(schema.data.decode(), schema.name))
            decoded = store.deserialize_cdr(message.data, schema.name)
            found[channel.topic].append((message.log_time / 1e9, decoded))
    return found


def test_steering_csv_holds_the_outcome_and_the_baselines(out):
    table = pd.read_csv(out / "steering.csv")
    columns = "time,horizon,steering,std,model,measured,speed,hold,linear,source,no_road"
    assert ",".join(table) == columns
    rows = table.query("horizon == 1.0").reset_index()[:300]  # before the fault
    assert rows.measured[:-10].tolist() == rows.hold[10:].tolist()
    assert rows.linear[1:].values == pytest.approx(
        (rows.hold + 10 * rows.hold.diff())[1:], abs=1e-6
    )
    assert 10 < rows.speed.median() < 17
    assert table.measured.isna().any() and table.measured.abs().max() < 3  # never the fault's 12
    for score in json.loads((out / "summary.json").read_text())["scores"]:
        own = table[table.horizon == score["horizon"]].assign(zero=0.0, predicted=table.steering)
        for name, rms in score["rms_degrees"].items():
            expected = np.degrees(((own[name] - own.measured) ** 2).mean() ** 0.5)
            assert rms == pytest.approx(expected, 1e-4)


def test_the_bag_holds_what_the_tables_do(out, published):
    rows = pd.read_csv(out / "steering.csv").query("horizon == 0.1")
    times, messages = zip(*published["/driver_tl/steering/next"], strict=True)
    assert times == pytest.approx(rows.time.tolist(), abs=1e-3)
    assert [m.position[0] for m in messages] == pytest.approx(rows.steering.tolist(), abs=1e-8)
    intent = pd.read_csv(out / "intent.csv")
    assert list(intent) == ["time", "left", "right"] and intent.time.tolist() == rows.time.tolist()
    sent = np.array([each.position[:2] for _, each in published["/driver_tl/lane_change"]])
    assert sent[~np.isnan(sent[:, 0])] == pytest.approx(intent.values[:, 1:], 1e-4)


def test_the_bag_says_when_predictions_stop_being_valid(out, published):
    (span,) = json.loads((out / "summary.json").read_text())["verdict"]["withheld"]
    invalid = [time for time, each in published["/driver_tl/valid"] if not each.data]
    assert len(invalid) == span["ticks"] and invalid[0] == pytest.approx(span["start"], abs=1e-3)
    assert [time for time, each in published["/driver_tl/path"] if not each.poses] == invalid[:1]


def test_the_bag_has_the_metadata_that_rosbag2_plays_it_by(out, published):
    with (out / "outputs.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        (record,) = reader.iter_metadata()
    metadata = yaml.safe_load(record.metadata["serialized_metadata"])
    assert record.name == "rosbag2" and metadata["relative_file_paths"] == ["outputs.mcap"]
    topics = metadata["topics_with_message_count"]
    counts = {each["topic_metadata"]["name"]: each["message_count"] for each in topics}
    assert counts == {topic: len(messages) for topic, messages in published.items()}


def test_a_recording_named_outputs_is_never_replaced(out, tmp_path):
    write_bag(tmp_path / "outputs", demo(0, 2))
    with pytest.raises(UserError, match=r"outputs\.mcap exists and is not"):
        claim_folder(tmp_path / "outputs", OUTPUTS)
    shutil.copytree(out, tmp_path / "own")
    assert {"outputs.mcap.previous", "intent.csv.previous"} < claim_folder(
        tmp_path / "own", OUTPUTS
    )
