"""Drives with a known habit or road, and the error of what was published on them."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.signal import lfilter

from driver_tl_ros.evaluation.datasets.drives import dead_reckoned
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.horizons import HORIZONS, TICKS

CAR = SteeringResponse(15 * 2.7)


def weaving(seconds, period, seed, size=0.03):
    """10 Hz angles of a driver who swings the wheel to and fro in about `period` seconds."""
    noise = np.random.default_rng(seed).normal(size=round(10 * seconds))
    angles = lfilter([1], [1, -2 * 0.97 * np.cos(0.2 * np.pi / period), 0.97**2], noise)
    return angles * size / angles.std()


def echoing(seconds, sign, seed, size=0.012):
    """Each move of the wheel is made again, or taken back, 0.8 s later."""
    moves = np.random.default_rng(seed).normal(0, size, 10 * seconds)
    return lfilter([1], [1, -0.97], lfilter([1], [1, *[0] * 7, -0.8 * sign], moves))


def driven(angles, speed=15.0, start=1000.0, ratio=15.0):
    """The samples of a car that turns as the reference car would with these angles."""
    time = start + np.arange(len(angles)) / 10
    speeds = np.broadcast_to(speed, time.shape)
    yaw_rate = speeds * CAR.curvature(angles, speeds)
    yaw = cumulative_trapezoid(yaw_rate, time, initial=0)
    return dead_reckoned(time, angles * ratio / 15, yaw, speeds, yaw_rate)


def outcomes(predictions, horizon):
    """The predictions that have an outcome at this horizon, its step, and the angles that came."""
    step = HORIZONS.index(horizon)
    pairs = zip(predictions, predictions[TICKS[step] :], strict=False)
    pairs = [(a, b.state.angle) for a, b in pairs if abs(b.time - a.time - horizon) < 0.01]
    return [a for a, _ in pairs], step, np.array([angle for _, angle in pairs])


def over_hold(predictions, horizon):
    """Mean squared error over hold-last-value's."""
    made, step, truth = outcomes(predictions, horizon)
    mean, held = np.array([(each.mean[step], each.state.angle) for each in made]).T
    return np.mean((mean - truth) ** 2) / np.mean((held - truth) ** 2)


def inside_band(predictions, horizon):
    """For each prediction that has an outcome, whether its band held it."""
    made, step, truth = outcomes(predictions, horizon)
    lower, upper = np.array([each.band for each in made])[:, :, step].T
    return (lower <= truth) & (truth <= upper)
