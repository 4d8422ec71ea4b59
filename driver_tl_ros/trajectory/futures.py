"""The predictor's output, in the world frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.mixture import Mixture, covariances
from driver_tl_ros.trajectory.tracking.observer import View
from driver_tl_ros.trajectory.tracking.windows import FUTURE, HORIZON, as_pairs

MODEL = "d-gsm"
CONSTANT_VELOCITY = "constant-velocity"


class Futures(NamedTuple):
    """n vehicles, each with its modes, the most likely first. Constant velocity has one mode."""

    time: float  # of `origins`: the latest tick of the tracks' own 10 Hz grid
    tracks: Array  # (n,) integers that stay with a vehicle and are never reused
    origins: Array  # (n, 2) where each is now
    probabilities: Array  # (n, modes)
    times: Array  # (FUTURE,) seconds after `time`
    positions: Array  # (n, modes, FUTURE, 2)
    covariances: Array  # (n, modes, FUTURE, 2, 2)
    predictor: str

    @classmethod
    def nothing(cls, time: float, predictor: str) -> Futures:
        steps = (0, 1, FUTURE, 2)
        heads = np.zeros(0, np.int64), np.zeros((0, 2)), np.zeros((0, 1))
        return cls(time, *heads, HORIZON, np.zeros(steps), np.zeros((*steps, 2)), predictor)

    @classmethod
    def of(cls, time: float, view: View, mixture: Mixture, predictor: str) -> Futures:
        order = np.arange(len(view.numbers))[:, None], (-mixture.log_weights).argsort(1, "stable")
        mixture = mixture.select(order)
        turn = view.courses.astype(np.complex64)[:, None, None]
        first, second = mixture.factors()
        return cls(
            time,
            view.numbers,
            as_pairs(view.origins),
            np.exp(mixture.log_weights),
            HORIZON,
            as_pairs(view.to_world(mixture.paths())),
            covariances(first * turn, second * turn),
            predictor,
        )
