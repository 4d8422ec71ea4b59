"""The trajectory predictor's output, in the world frame."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array, Navigation
from driver_tl_ros.trajectory.model.mixture import Mixture, covariances
from driver_tl_ros.trajectory.tracking.windows import HORIZON, as_pairs

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.tracking.view import View

MODEL = "d-gsm"
CONSTANT_VELOCITY = "constant-velocity"


class Futures(NamedTuple):
    """n road users, each with six modes, the most likely first.

    Where a kinematic model predicts, the first mode has probability 1.
    """

    time: float  # of `origins`: the latest tick of the tracks' own 10 Hz grid
    ids: tuple[Hashable | None, ...]  # the perception's own; None where it gives none
    tracks: Array  # (n,) integers that follow an object through changes of id, never reused
    classes: Array  # (n,) of ObjectClass, as predicted; UNSTATED is a vehicle
    origins: Array  # (n, 2) where each is now
    probabilities: Array  # (n, modes)
    times: Array  # (FUTURE,) seconds after `time`
    positions: Array  # (n, modes, FUTURE, 2)
    covariances: Array  # (n, modes, FUTURE, 2, 2)
    predictor: str  # of the moving vehicles
    ego: Navigation  # the car's own pose at the scene


def in_world(
    time: float,
    ids: tuple[Hashable | None, ...],
    view: View,
    mixture: Mixture,
    predictor: str,
    ego: Navigation,
) -> Futures:
    order = np.arange(len(ids))[:, None], (-mixture.log_weights).argsort(1, "stable")
    mixture = mixture.select(order)
    turn = view.courses.astype(np.complex64)[:, None, None]
    first, second = mixture.factors()
    return Futures(
        time,
        ids,
        view.numbers,
        view.classes,
        as_pairs(view.origins),
        np.exp(mixture.log_weights),
        HORIZON,
        as_pairs(view.to_world(mixture.paths())),
        covariances(first * turn, second * turn),
        predictor,
        ego,
    )
