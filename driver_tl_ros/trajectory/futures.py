"""The trajectory predictor's output, in the world frame."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array, Navigation, ObjectClass
from driver_tl_ros.trajectory.model.network import Mixture, covariances
from driver_tl_ros.trajectory.scores import Selector
from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.view import View, slices
from driver_tl_ros.trajectory.tracking.windows import HORIZON, Kinematics, as_pairs

LONGEST = 100.0  # m; a larger size is an invalid code
_SIZES = {
    ObjectClass.TRUCK: (10.0, 2.5),
    ObjectClass.MOTORCYCLE: (2.2, 0.8),
    ObjectClass.CYCLIST: (1.8, 0.7),
    ObjectClass.PEDESTRIAN: (0.6, 0.6),
}
TYPICAL_SIZES = np.array([_SIZES.get(each, (4.6, 1.8)) for each in ObjectClass])


class PresentMotion(NamedTuple):
    """Of each road user now, from its smoothed track."""

    velocities: Array  # (n, 2) over the ground
    accelerations: Array  # (n, 2)
    noise: Array  # (n,) m on each axis, in its measured positions
    ages: Array  # (n,) seconds of track behind these, at most 2
    sideways_errors: Array  # (n,) m by which constant velocity has lately erred sideways in 0.5 s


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
    motion: PresentMotion | None = None
    yaws: Array | None = None  # (n,) as reported, else along its track; NaN if neither is known
    sizes: Array | None = None  # (n, 2) length and width, as reported, else typical of its class
    heights: Array | None = None  # (n,) z, which is the car's where the object has none

    def outlines(self) -> Array:
        """`sizes`, or the classes' typical ones for Futures that were made without any."""
        return TYPICAL_SIZES[self.classes] if self.sizes is None else self.sizes


class DueScene(NamedTuple):
    """A scene that is due to be predicted."""

    time: float  # on the tracks' grid
    frame: Frame
    chosen: Array  # (n,) its detections that get a future


def in_world(
    ticks: Sequence[DueScene], view: View, motion: Kinematics, mixture: Mixture, selector: Selector
) -> list[Futures]:
    """`view`, `motion` and `mixture` have a row for each chosen detection of each tick."""

    def reported(name: str) -> Array:
        return np.concatenate([getattr(each.frame, name)[each.chosen] for each in ticks])

    sizes, heights = reported("sizes"), reported("heights")
    yaws = np.angle(reported("reports")[:, 1])
    sizes = np.where((sizes > 0) & (sizes < LONGEST), sizes, TYPICAL_SIZES[view.classes])
    yaws = np.where(np.isnan(yaws) & (view.windows.unmoved == 0), np.angle(view.courses), yaws)
    ages, errors = view.windows.age * PERIOD, np.full(len(sizes), selector.sideways_error)
    velocities = as_pairs(motion.velocity * view.courses)
    accelerations = as_pairs(motion.acceleration[:, -1] * view.courses)
    present = PresentMotion(velocities, accelerations, motion.noise, ages, errors)

    order = np.arange(len(sizes))[:, None], (-mixture.log_weights).argsort(1, "stable")
    mixture, origins = mixture.select(order), as_pairs(view.origins)
    probabilities, positions = np.exp(mixture.log_weights), as_pairs(view.to_world(mixture.paths()))
    turn = view.courses.astype(np.complex64)[:, None, None]
    spreads = covariances(*(factor * turn for factor in mixture.factors()))

    futures = []
    for tick, rows in zip(ticks, slices([len(each.chosen) for each in ticks]), strict=True):
        assert tick.frame.ego is not None
        futures.append(
            Futures(
                tick.time,
                tuple(tick.frame.ids[row] for row in tick.chosen.tolist()),
                view.numbers[rows],
                view.classes[rows],
                origins[rows],
                probabilities[rows],
                HORIZON,
                positions[rows],
                spreads[rows],
                selector.predictor,
                tick.frame.ego,
                PresentMotion(*(part[rows] for part in present)),
                yaws[rows],
                sizes[rows],
                heights[rows],
            )
        )
    return futures
