import numpy as np
import pytest

pytest.importorskip("torch", reason="training needs torch")

import torch

from driver_tl_ros.steering.lane_changes import networks
from simulation import detector, intent
from simulation.weaving import weave


def test_numpy_steps_agree_with_torch_over_the_whole_drive():
    torch.manual_seed(0)
    model, drive = detector.Trainable(), weave(np.random.default_rng(0))
    stepper = networks.CrossingNetwork(model.weights())
    stepped = [
        stepper.step((acceleration, 0.0), speed)[0]
        for acceleration, speed in zip(drive.accelerations, drive.speeds, strict=True)
    ]
    inputs = [networks.features(side * drive.accelerations, drive.speeds) for side in (1, -1)]
    whole = model(torch.from_numpy(np.array(inputs))).detach().numpy()
    np.testing.assert_allclose(np.swapaxes(stepped, 0, 1), whole, atol=1e-4)


@pytest.mark.parametrize(("module", "name"), [(detector, "lane_changes"), (intent, "intent")])
def test_training_is_seeded_and_gives_the_built_in_shapes(tmp_path, module, name):
    paths = [tmp_path / "first.npz", tmp_path / "again.npz"]
    for path in paths:
        module.train(path, 3)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    ours, shipped = (np.load(each) for each in (paths[0], networks.DATA / f"{name}.npz"))
    assert ours.files == shipped.files
    assert all(ours[key].shape == shipped[key].shape for key in shipped if key != "header.json")
