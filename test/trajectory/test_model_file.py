from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from driver_tl_ros.errors import DamagedFileError, UserError
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.trajectory.dgsm import model_file
from driver_tl_ros.trajectory.model.calibration import window_errors
from driver_tl_ros.trajectory.model.network import predict
from driver_tl_ros.trajectory.scenarios.road_types import RoadType

STORED = Path(__file__).parents[1] / "stored"
SAMPLE = STORED / "trajectory-2.npz"


def test_version_1_opens_and_still_means_the_same():
    stored = model_file.read(STORED / "trajectory-1.npz")
    assert [(each.number, len(each)) for each in stored.scenarios] == [(1, 10), (2, 10)]
    for each in stored.scenarios:
        assert window_errors(stored.weights, each.held_out) == pytest.approx(
            each.attained, abs=1e-3
        )
    mixture = predict(stored.weights, stored.scenarios[1].memory)
    assert mixture.log_scales[0, 1, :, -1] == pytest.approx([0.2432, -0.21], abs=1e-3)


def test_version_1_loses_nothing_when_it_is_written_again(tmp_path):
    model_file.write(model_file.read(STORED / "trajectory-1.npz"), tmp_path / "again.npz")
    with np.load(STORED / "trajectory-1.npz") as old, np.load(tmp_path / "again.npz") as new:
        assert all(np.array_equal(old[name], new[name]) for name in old if "/" in name)


def test_version_2_opens_and_still_means_the_same():
    stored = model_file.read(SAMPLE)
    assert [each.road_type for each in stored.scenarios] == [RoadType.TOWN, None]
    for each in stored.scenarios:
        assert each.held_out.trust.any() and each.held_out.road.any()
        assert window_errors(stored.weights, each.held_out) == pytest.approx(
            each.attained, abs=1e-3
        )


def test_the_built_in_weights_are_small_and_labelled_as_simulated():
    assert model_file.BUILT_IN.stat().st_size < 2e6
    assert model_file.read(model_file.BUILT_IN).origin == "simulated traffic"


def test_a_newer_version_is_refused_by_name(tmp_path):
    Format(model_file.FORMAT.name, 3).write(tmp_path / "new.npz", {}, {})
    with pytest.raises(UserError, match="version 3"):
        model_file.read(tmp_path / "new.npz")


@given(st.data())
def test_any_misshapen_array_is_damage(tmp_path_factory, data):
    header, arrays = model_file.FORMAT.read(SAMPLE, lambda *parts: parts)
    name = data.draw(st.sampled_from([name for name in sorted(arrays) if arrays[name].size]))
    array = arrays[name]
    wrong = [array[1:], array[None], array != 0, np.full(array.shape, 1e30, np.float32)]
    arrays[name] = data.draw(st.sampled_from(wrong))
    path = tmp_path_factory.mktemp("misshapen") / "model.npz"
    model_file.FORMAT.write(path, header, arrays)
    with pytest.raises(DamagedFileError):
        model_file.read(path)
