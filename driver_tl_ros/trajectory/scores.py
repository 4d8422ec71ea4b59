"""Published futures against what then happened: the drive's scores, and the choice of model."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array, ObjectClass
from driver_tl_ros.trajectory.model.calibration import LEVEL, widened
from driver_tl_ros.trajectory.model.network import Mixture
from driver_tl_ros.trajectory.tracking.relevance import is_vehicle
from driver_tl_ros.trajectory.tracking.view import View
from driver_tl_ros.trajectory.tracking.windows import (
    HORIZON,
    PAST,
    Kinematics,
    Windows,
    coordinates,
    is_moving,
)

# The least-squares line through five positions, at every future step.
_FIVE = np.arange(-4, 1)
_LINE = np.linalg.pinv(np.vander(_FIVE, 2)).T @ np.vander(HORIZON / PERIOD, 2).T

MODEL, CONSTANT_VELOCITY = "d-gsm", "constant-velocity"
MISS = 2.0  # m from the nearest mode's end, as in the Argoverse benchmark

# The Selector. Set on KITTI's and R3's development drives.
KEPT = 1 - 1 / 50  # of the summed errors at each scored tick, so that about 20 s count
PRIOR = 30.0  # m of summed ADE by which the kinematic model must lead, besides the margin
MARGIN = 0.25  # a few vehicles favour either model by this much through luck
WEIGHTS_PRIOR, WEIGHTS_MARGIN = 5.0, 0.02  # likewise, for the starting weights
OUTLIER = 10.0  # m of ADE; beyond it lies a swapped track, which says nothing about either
WIDENING_RATES = 0.2, 0.06  # of the log spread for a tick of misses: at first, and in the end
SETTLING = 50  # scored ticks in which the rate halves
FIRST_WIDENING = 0.3  # real drivers are less predictable than simulated ones
WIDENINGS = -0.8, 2.0
# Constant velocity's sideways error after 0.5 s: a good tracker's, and the most that counts.
SIDEWAYS_STEP, GOOD_SIDEWAYS, WORST_SIDEWAYS = 4, 0.1, 0.4  # m
MIN_WALKING_SPEED = 0.25  # m/s; a slower pedestrian or cyclist is standing

# The kinematic models' log standard deviations (2, FUTURE), along and across the course.
_LOG_SCALES = np.log([0.1 + np.array([[0.35], [0.2]]) * HORIZON**2] * len(ObjectClass))
_LOG_SCALES[ObjectClass.PEDESTRIAN] = np.log(0.1 + 0.25 * HORIZON**1.3)
_LOG_SCALES[ObjectClass.CYCLIST] = np.log(0.1 + np.array([[0.35], [0.3]]) * HORIZON**1.6)


class PathErrors(NamedTuple):
    """Metres; lower is better."""

    ade: float  # the average displacement error over 4 s
    fde: float  # the final one


class GroupScores(NamedTuple):
    """Of the objects that remained in sight for 4 s, sampled every 0.4 s."""

    futures: int
    published: PathErrors  # of the likeliest path
    starting_weights: PathErrors
    constant_velocity: PathErrors  # a line through the last five positions
    smoothed_velocity: PathErrors  # constant velocity from the smoother
    standing_still: PathErrors
    best_of_six: PathErrors
    miss_rate: float  # the share with no mode ending within 2 m
    coverage: float  # the share that ended inside the 95 % region


class Group(IntEnum):
    """Standing objects are many and easy, so a mean over all would hide the moving ones."""

    MOVING = 0  # vehicles that went 2.85 m in the last 1.9 s
    STANDING = 1  # the other vehicles with 2 s of past
    NEW = 2  # vehicles seen for less than that
    VULNERABLE = 3  # pedestrians and cyclists


class Candidates(NamedTuple):
    """Each in its object's own frame. Paths are (n, FUTURE)."""

    groups: Array  # (n,) of Group
    published: Mixture
    learnt: Array  # the main path of the latest weights, published or not, without the drift
    starting: Array  # likewise, of the starting weights
    smoothed: Array  # constant velocity, from the smoother
    kinematic: Array  # what is published where the network is not
    drift: Array  # of the car's pose, which is added to the network's paths

    def select(self, rows: Array | slice) -> Candidates:
        return Candidates(
            self.groups[rows], self.published.select(rows), *(p[rows] for p in self[2:])
        )


def groups_of(view: View) -> Array:
    groups = np.where(is_moving(view.windows.past), Group.MOVING.value, Group.STANDING.value)
    groups[view.windows.age < PAST] = Group.NEW
    groups[~is_vehicle(view.classes)] = Group.VULNERABLE
    return groups


def line_through_five(past: Array) -> Array:
    """Constant velocity (n, FUTURE) as the literature has it, from the last five positions."""
    return past[:, -len(_FIVE) :] @ _LINE


class DriveScorer:
    """Sums the errors of each Group."""

    def __init__(self) -> None:
        self._errors = np.zeros((len(Group), 6, 2))  # by group and PathErrors of GroupScores
        self._futures, self._misses, self._checked, self._inside = np.zeros((4, len(Group)))

    def add(self, candidates: Candidates, windows: Windows, checked: Array, inside: Array) -> None:
        """Of the rows `checked`, `inside` says which ended in their region."""
        modes, groups = candidates.published.paths(), candidates.groups
        rivals = candidates.starting, line_through_five(windows.past), candidates.smoothed
        paths = np.concatenate([np.stack([*rivals, 0 * rivals[0]], 1), modes], 1)
        distances = np.abs(paths - windows.future[:, None])
        errors = np.stack([distances.mean(2), distances[..., -1]], 2)
        best = errors[:, 4:].min(1, keepdims=True)
        np.add.at(self._errors, groups, np.concatenate([errors[:, [4, 0, 1, 2, 3]], best], 1))
        self._futures += np.bincount(groups, minlength=len(Group))
        self._misses += np.bincount(groups, best[:, 0, 1] > MISS, len(Group))
        self._checked += np.bincount(groups[checked], minlength=len(Group))
        self._inside += np.bincount(groups[checked], inside, len(Group))

    def scores(self) -> dict[str, GroupScores]:
        """By the group's name in lower case, and for `all`. A group not yet seen is left out."""
        parts = {group.name.lower(): [group.value] for group in Group}
        parts["all"] = [group.value for group in Group]
        return {name: self._of(rows) for name, rows in parts.items() if self._checked[rows].any()}

    def _of(self, rows: list[int]) -> GroupScores:
        counts = self._futures[rows]
        errors = [PathErrors(*pair) for pair in (self._errors[rows].sum(0) / counts.sum()).tolist()]
        coverage = np.average(self._inside[rows] / self._checked[rows].clip(1), weights=counts)
        misses = self._misses[rows].sum() / counts.sum()
        return GroupScores._make([int(counts.sum()), *errors, float(misses), float(coverage)])


def kinematic_paths(view: View, motion: Kinematics, groups: Array) -> Array:
    """(n, FUTURE): vehicles keep their velocity or stand, and others keep their last second's."""
    pace = (motion.path[:, -1] - motion.path[:, -11]) / (10 * PERIOD)
    velocity = np.where(
        groups == Group.VULNERABLE.value,
        pace * (np.abs(pace) > MIN_WALKING_SPEED),
        motion.velocity * is_moving(view.windows.past),
    )
    return motion.path[:, -1:] + velocity[:, None] * HORIZON


class Selector:
    """Chooses what to publish for each Group, and how wide its regions are, by recent errors.

    Pedestrians and cyclists always get their kinematic model.
    """

    def __init__(self) -> None:
        self.kinematic = np.array([group is Group.VULNERABLE for group in Group])
        self.starting = False  # the starting weights do better here than the learnt ones
        self._sideways = np.array([GOOD_SIDEWAYS, 1.0])  # a sum of errors, and their number
        self._by_weights = np.zeros(2)  # summed ADE of the learnt and the starting ones
        self._sums = np.zeros((len(Group), 2))  # of the network's and the kinematic model's ADE
        self._windows = np.zeros(len(Group))
        self._ticks = np.zeros(len(Group))
        # Added to the log spread, so that the regions hold what they claim. By group and model.
        self._widening = np.full((len(Group), 2), FIRST_WIDENING)

    @property
    def predictor(self) -> str:
        """Of the moving vehicles."""
        return CONSTANT_VELOCITY if self.kinematic[Group.MOVING] else MODEL

    @property
    def sideways_error(self) -> float:
        """Of constant velocity lately, which tells the conflicts how far to trust the tracker."""
        return float(self._sideways[0] / self._sideways[1])

    def errors(self, group: Group) -> tuple[float, float]:
        """Recent ADE of the network and of the kinematic model; NaN before the first label."""
        network, kinematic = self._sums[group] / (self._windows[group] or math.nan)
        return float(network), float(kinematic)

    def try_new_weights(self) -> None:
        self.starting, self._by_weights = False, np.zeros(2)

    def published(
        self, network: Mixture, drift: Array, paths: Array, groups: Array, classes: Array
    ) -> Mixture:
        """With the `drift`, calibrated, and with `paths` alone wherever the network is not used."""
        rows = self.kinematic[groups]
        network = network._replace(means=network.means + coordinates(drift)[:, None])
        if rows.any():
            network = Mixture(*(part.copy() for part in network))
            network.log_weights[rows], network.log_weights[rows, 0] = -np.inf, 0
            network.means[rows] = coordinates(paths[rows])[:, None]
            network.log_scales[rows], network.shears[rows] = _LOG_SCALES[classes[rows], None], 0
        return widened(network, self._widening[groups, rows.astype(int)])

    def score(self, candidates: Candidates, future: Array, checked: Array, inside: Array) -> None:
        """`future` (n, FUTURE) is the truth. Of the rows `checked`, some ended `inside`."""
        networks = [each + candidates.drift for each in (candidates.learnt, candidates.starting)]
        paths = np.stack([*networks, candidates.kinematic], 1)
        errors = np.abs(paths - future[:, None]).mean(2).clip(max=OUTLIER)
        self._choose_weights(errors[candidates.groups != Group.VULNERABLE.value, :2].sum(0))
        errors = errors[:, [int(self.starting), 2]]
        self._measure_sideways(candidates, future)
        one_mode = np.isinf(candidates.published.log_weights[:, -1])
        for group in set(candidates.groups.tolist()):
            rows = candidates.groups == group
            self._choose_model(group, errors[rows])
            if rows[checked].any():
                self._adjust_widening(group, one_mode[rows][0], inside[rows[checked]].mean())

    def _measure_sideways(self, candidates: Candidates, future: Array) -> None:
        moving = candidates.groups == Group.MOVING.value
        if moving.any():
            missed = np.abs((candidates.smoothed - future)[moving, SIDEWAYS_STEP].imag)
            self._sideways *= KEPT
            self._sideways += missed.clip(max=WORST_SIDEWAYS).sum(), len(missed)

    def _choose_model(self, group: int, errors: Array) -> None:
        network, kinematic = self._sums[group] = KEPT * self._sums[group] + errors.sum(0)
        self._windows[group] = KEPT * self._windows[group] + len(errors)
        self._ticks[group] += 1
        if group != Group.VULNERABLE:
            lead = 0 if self.kinematic[group] else MARGIN * kinematic + PRIOR
            self.kinematic[group] = network > kinematic + lead

    def _adjust_widening(self, group: int, kinematic: bool, coverage: float) -> None:
        rate = max(WIDENING_RATES[0] / (1 + self._ticks[group] / SETTLING), WIDENING_RATES[1])
        slot = group, int(kinematic)
        self._widening[slot] = np.clip(self._widening[slot] + rate * (LEVEL - coverage), *WIDENINGS)

    def _choose_weights(self, errors: Array) -> None:
        learnt, starting = self._by_weights = KEPT * self._by_weights + errors
        lead = 0 if self.starting else WEIGHTS_MARGIN * starting + WEIGHTS_PRIOR
        self.starting = bool(learnt > starting + lead)
