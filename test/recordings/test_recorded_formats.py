"""Real drives, which are not in the repository."""

from pathlib import Path

import can
import cantools
import numpy as np
import pandas as pd
import pytest
from log_files import DATE, write_channels, write_frames
from rosbags.highlevel import AnyReader

from driver_tl_ros import SteeringPredictor, load_parameters, read_samples
from driver_tl_ros.cli.inspect import inspect

DBC_FLAWS = (
    "bit_rate",
    "comment_unfinished",
    "long_id_unflagged",
    "stale_values",
    "shift_jis",
    "short_id_flagged",
)


def predicted(path, *overrides):
    """After `inspect`, with no other setting."""
    inspect(
        Path(path), Path(f"{Path(path).name}.yaml"), overrides=["steering.ratio:=16.9", *overrides]
    )
    parameters = load_parameters(f"{Path(path).name}.yaml")
    predictor = SteeringPredictor(parameters)
    made = [each for sample in read_samples(path, parameters) for each in predictor.update(sample)]
    return {round(each.time * 10): each.mean for each in made}


def test_the_rav4_drive_gives_the_same_predictions_in_every_format(real_data):
    bag, toyota = real_data / "bags/rav4_can_oxts", real_data / "can/toyota_2017.dbc"
    pytest.importorskip("asammdf")
    with AnyReader([bag]) as reader:
        raw = reader.messages([c for c in reader.connections if c.topic == "/from_can_bus"])
        messages = [(time / 1e9, reader.deserialize(data, c.msgtype)) for c, time, data in raw]
    frames = [can.Message(t, m.id, False, data=bytes(m.data), channel=0) for t, m in messages]
    database, rows = cantools.database.load_file(toyota, strict=False), []
    for frame in frames:
        values = database.decode_message(frame.arbitration_id, frame.data, decode_choices=False)
        if "STEER_FRACTION" in values:
            values["steering"] = values["STEER_ANGLE"] + values["STEER_FRACTION"]
        rows.append({"time": frame.timestamp} | values)
    units = {"steering": "deg", "SPEED": "km/h", "YAW_RATE": "deg/s"}
    table = pd.DataFrame(rows).set_index("time")[list(units)]
    table.rename(columns=lambda name: f"{name} [{units[name]}]").to_csv("rav4.csv")
    present = {name: table[name].dropna() for name in units}
    channels = {name: (each.index - DATE, each, units[name]) for name, each in present.items()}
    dbc = f"steering.dbc:={toyota}"
    expected = predicted(bag, dbc, "navigation.topic:=none", "objects.topic:=none")
    logs = [write_frames(f"rav4.{suffix}", frames) for suffix in ("log", "blf")]
    for path in ("rav4.csv", write_channels("rav4.mf4", channels), *logs):
        found = predicted(path, dbc)
        ticks = sorted(found.keys() & expected.keys())
        errors = np.degrees([np.subtract(found[tick], expected[tick]) for tick in ticks])
        assert len(ticks) > 590 and np.sqrt(np.mean(errors**2, axis=0)).max() < 0.05


@pytest.mark.parametrize("dbc", DBC_FLAWS)
def test_a_flaw_elsewhere_in_a_dbc_does_no_harm(real_data, dbc):
    signals = ["steering.signals:=WHEEL.ANGLE_SIZE", "steering.sign_signal:=WHEEL.ANGLE_NEGATIVE"]
    parameters = load_parameters(None, [f"steering.dbc:={real_data}/faults/{dbc}.dbc", *signals])
    samples = read_samples(real_data / "faults/sign_bit", parameters)
    assert any(getattr(sample, "angle", 0) < -0.1 for sample in samples)
