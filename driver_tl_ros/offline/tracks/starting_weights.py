"""The weights that ship with the package."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.tracks.sites import find_site
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.trajectory.adaptation.model_file import BUILT_IN, StoredModel, write
from driver_tl_ros.trajectory.dgsm.methods import Method, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.model.network import initial_weights
from driver_tl_ros.trajectory.tracking.windows import Windows

PER_SITE = 50_000
BACKGROUND = 600


def build_starting_weights(
    folders: Sequence[Path], out: Path = BUILT_IN, steps: int = 12_000
) -> None:
    """Train on folders of simulated track CSVs or bags, all at once."""
    rng = np.random.default_rng(0)
    parts = []
    for folder in folders:
        seen, problems = find_site(folder, Fleet()).read(Parameters(), Fleet())
        if problems:
            raise UserError("; ".join(problems))
        parts.append(seen.windows.sample(PER_SITE, rng))
    model = DefaultModel(initial_weights(rng))
    with threadpool_limits(1):
        train(
            model,
            Windows.join(parts),
            [],
            Method(),
            Schedule(steps, batch=256, rate=3e-3, decay=0.05),
            rng,
        )
    background = Windows.join([part[: BACKGROUND // len(parts)] for part in parts])
    write(StoredModel(model.weights(), (), "simulated traffic", background), out)
