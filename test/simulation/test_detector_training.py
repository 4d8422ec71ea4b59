import numpy as np
import pytest

pytest.importorskip("torch", reason="training needs torch")

import torch

from driver_tl_ros.steering.lane_changes import network, perceptron
from simulation import detector, perceptrons
from simulation.weaving import weave


def test_numpy_steps_agree_with_torch_over_the_whole_drive():
    torch.manual_seed(0)
    model, drive = detector.Trainable(), weave(np.random.default_rng(0))
    stepper = network.Network(model.weights())
    stepped = [
        stepper.step(*pair)[0]
        for pair in zip(drive.accelerations[:, None], drive.speeds, strict=True)
    ]
    inputs = [network.features(side * drive.accelerations, drive.speeds) for side in (1, -1)]
    whole = model(torch.from_numpy(np.array(inputs))).detach().numpy()
    np.testing.assert_allclose(np.swapaxes(stepped, 0, 1), whole, atol=1e-4)


def test_training_is_seeded_and_writes_what_the_detector_reads(tmp_path):
    paths = [tmp_path / "first.npz", tmp_path / "again.npz"]
    for path in paths:
        detector.train(path, updates=4)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    shapes = network.FORMAT.read(paths[0], lambda _, arrays: [a.shape for a in arrays.values()])
    assert shapes == [array.shape for array in network.built_in().values()]


@pytest.mark.parametrize("name", ["intent", "off_road"])
def test_the_small_networks_are_seeded_and_have_the_built_in_shapes(tmp_path, name):
    paths = [tmp_path / "first.npz", tmp_path / "again.npz"]
    for path in paths:
        getattr(perceptrons, f"train_{name}")(path, 3)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    ours, shipped = (np.load(each) for each in (paths[0], perceptron.DATA / f"{name}.npz"))
    assert all(ours[key].shape == shipped[key].shape for key in shipped if key != "header.json")
