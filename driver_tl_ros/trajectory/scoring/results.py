"""A drive's scores, as the status gives them."""

from typing import NamedTuple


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
