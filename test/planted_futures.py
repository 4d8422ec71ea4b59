"""A car's path and other road users' futures, all in straight lines."""

import numpy as np

from driver_tl_ros import CarPath, Futures, Navigation

TIMES = np.arange(1, 41) / 10


def pairs(places):
    return np.stack([places.real, places.imag], -1)


def car(time=0.0, yaw=0.0, std=0.01):
    ahead, ones = TIMES[:30], np.ones(30)
    places = pairs(20 * ahead * np.exp(1j * yaw))
    return CarPath(time, ahead, places, yaw * ones, 20 * ones, np.full((30, 2), std))


def futures(users, time=0.0, yaw=0.0, std=0.05, chance=1.0):
    """`users` maps ids to a place and a velocity in the car's frame. A second mode is far away."""
    origins, velocities = np.array(list(users.values()), complex).reshape(-1, 2).T * np.exp(
        1j * yaw
    )
    count, lines = len(users), origins[:, None] + velocities[:, None] * TIMES
    return Futures(
        time=time,
        ids=tuple(users),
        tracks=np.arange(count) + 1,
        classes=np.zeros(count, int),
        origins=pairs(origins),
        probabilities=np.tile([chance, 1 - chance], (count, 1)),
        times=TIMES,
        positions=pairs(np.stack([lines, lines + 500], 1)),
        covariances=np.tile(std**2 * np.eye(2), (count, 2, 40, 1, 1)),
        predictor="planted",
        ego=Navigation(time, 0.0, 0.0, yaw, 20.0, 0.0),
    )
