"""The public library, as docs/library.md and the README show it."""

import copy
import csv
import json
import pickle
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from drives import demo, scaled

import driver_tl_ros
from driver_tl_ros import (
    Parameters,
    SteeringPredictor,
    TrajectoryPredictor,
    UserError,
    library,
    load_parameters,
    read_samples,
    replay,
    train_source,
)
from driver_tl_ros.recordings.bags.standard import write_bag

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True).strip()


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """A bag, and what `driver-tl replay` makes of it."""
    folder = tmp_path_factory.mktemp("library")
    write_bag(folder / "bag", demo(40, 75, objects=True))
    python("-m", "driver_tl_ros", "replay", folder / "bag", "--out", folder / "out")
    return folder


def test_the_steering_predictor_gives_the_commands_numbers_and_stores_nothing(drive, private_state):
    with SteeringPredictor() as predictor:
        predictions = [p for each in read_samples(drive / "bag") for p in predictor.update(each)]
    ours = {
        (f"{each.time:.3f}", horizon): (f"{mean:.8f}", f"{std:.6g}", model)
        for each in predictions
        for horizon, mean, std, model in zip(
            each.horizons, each.mean, each.std, each.model, strict=True
        )
    }
    rows = table(drive / "out/steering.csv")
    assert len({row["time"] for row in rows}) == len(predictions) and predictions[-1].refits
    for row in rows:
        assert ours[row["time"], float(row["horizon"])] == (
            row["steering"],
            row["std"],
            row["model"],
        )
    assert not private_state.exists()


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_samples_made_from_arrays_give_the_same_predictions(kind):
    def converted(sample, finish):
        floats = {name: x for name, x in sample._asdict().items() if isinstance(x, float)}
        return sample._replace(
            **{
                name: finish((np.float64 if name == "time" else kind)(x))
                for name, x in floats.items()
            }
        )

    def predicted(finish):
        steering, traffic = SteeringPredictor(), TrajectoryPredictor(paused=True)
        samples = [converted(each, finish) for each in demo(0, 12, objects=True)]
        angles = [made.mean for each in samples for made in steering.update(each)]
        return angles, [made for each in samples for made in traffic.update(each)][-1].positions

    (angles, futures), (plain_angles, plain_futures) = predicted(lambda x: x), predicted(float)
    assert np.array_equal(angles, plain_angles) and len(angles) > 100
    assert np.allclose(futures, plain_futures, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "field"), [(SteeringPredictor, "mean"), (TrajectoryPredictor, "positions")]
)
def test_a_predictor_is_copied_and_pickled_in_mid_drive(kind, field):
    if kind is TrajectoryPredictor:
        pytest.importorskip("torch")
    samples, predictor = demo(40, 75, objects=True), kind()
    split = 3 * len(samples) // 4
    for sample in samples[:split]:
        predictor.update(sample)
    twins = predictor, copy.deepcopy(predictor), pickle.loads(pickle.dumps(predictor))
    original, *copies = (
        np.concatenate([getattr(p, field) for each in samples[split:] for p in twin.update(each)])
        for twin in twins
    )
    assert len(original) > 80 and all(np.array_equal(each, original) for each in copies)


def test_replay_returns_the_commands_summary_and_writes_only_if_asked(drive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert replay(str(drive / "bag")) == json.loads((drive / "out/summary.json").read_text())
    assert not list(tmp_path.iterdir())


def test_a_source_model_is_trained_and_used_and_a_bad_recording_is_named(drive, tmp_path):
    write_bag(tmp_path / "mirrored", scaled(demo(0, 60), -1))
    with pytest.warns(UserWarning, match="mirrored"):
        good, bad = train_source([drive / "bag", tmp_path / "mirrored"], tmp_path / "model")
    assert good.samples and bad.problem
    summary = replay(drive / "bag", tmp_path / "out", Parameters(source=tmp_path / "model"))
    assert summary["source"]["drivers"] == ["bag"]
    assert table(tmp_path / "out/steering.csv") != table(drive / "out/steering.csv")


def test_mistakes_are_named_at_once(tmp_path):
    with pytest.raises(UserError, match="absent"):
        read_samples(tmp_path / "absent")
    with pytest.raises(UserError, match=r"steering\.sign"):
        load_parameters(overrides="steering.sing:=-1")
    with pytest.raises(AttributeError):
        _ = driver_tl_ros.Absent


def test_every_name_loads_without_ros_or_torch_and_only_when_used():
    probe = """
import sys, driver_tl_ros
print("numpy" in sys.modules)
from driver_tl_ros import *
print({"rclpy", "torch", "matplotlib"} & set(sys.modules))
"""
    assert python("-c", probe).split() == ["False", "set()"]


def test_the_version_is_the_packages():
    version = driver_tl_ros.__version__
    assert python("-m", "driver_tl_ros", "--version") == f"driver-tl {version}"
    assert f"<version>{version}</version>" in (ROOT / "package.xml").read_text()


def test_the_readme_example_runs(capsys, monkeypatch):
    monkeypatch.setattr(library, "read_samples", lambda path: islice(read_samples(path), 2000))
    (example,) = examples("README.md")
    assert len(list(filter(None, example.splitlines()))) <= 5
    exec(example, {})
    assert len(capsys.readouterr().out.splitlines()) > 150


def test_the_manuals_examples_run(drive, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    for name in ("my_drive", "ann", "bo"):
        (tmp_path / name).symlink_to(drive / "bag")
    (tmp_path / "car.yaml").write_text("/**:\n  ros__parameters:\n    steering.ratio: 15.0\n")
    names = {}
    for example in examples("docs/library.md"):
        exec(example, names)
    assert isinstance(names["traffic"], TrajectoryPredictor) and names["futures"]
    assert np.abs(names["mean"] - np.sin(names["X_target"][:, 0])).mean() < 0.2
