"""Plausible variations of training windows, so that a small memory is not learnt by heart."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.windows import PAST, Report, Windows, pad

# Tuned on INTERACTION's training recordings.
NOISY = 0.4  # the share of windows that get a live tracker's noise
NOISE = (0.025, 0.2)  # m per axis
MIRRORED = 0.15
STRETCH = 0.1
NO_TRAILS = 0.1  # as on a road that nobody has been seen on
LOST = 0.1  # of the trails and the reports and, half as often, of the neighbours

# A tracker's filter leaves errors that last for some ticks.
_LAGS = np.abs(np.arange(PAST) - np.arange(PAST)[:, None])
_COLOUR = np.linalg.cholesky(0.8**_LAGS).T.astype(np.float32)


def augment(windows: Windows, rng: np.random.Generator) -> Windows:
    count = len(windows)

    def chance(share: float, *shape: int) -> Array:
        return rng.random((count, *shape), np.float32) < share

    # What a car has seen is noisy already.
    noisy = np.flatnonzero(chance(NOISY) & (windows.ego[:, 0] == 0))
    sigma = np.exp(rng.uniform(np.log(NOISE[0]), np.log(NOISE[1]), len(noisy))).astype(np.float32)

    def noise(*shape: int) -> Array:
        white = rng.standard_normal((len(noisy), *shape, 2), np.float32).view(np.complex64)
        return white[..., 0] * sigma.reshape(-1, *[1] * len(shape))

    error = noise(PAST)
    error[::4] = error[::4] @ _COLOUR
    factor = np.exp(STRETCH * rng.uniform(-1, 1, count) + 0.01j * rng.standard_normal(count))
    factor[noisy] *= np.exp(0.5j * noise().real)  # the course is measured over a 2 m chord
    factor = factor.astype(np.complex64)
    mirrored = np.flatnonzero(chance(MIRRORED))

    def vary(points: Array, added: Array | None = None) -> Array:
        shape = (-1, *[1] * (points.ndim - 1))
        points = points * factor.reshape(shape)
        points[mirrored] = points[mirrored].conj()
        if added is not None:
            points[noisy] += added - error[:, -1].reshape(shape)  # the origin is a measurement too
        return points

    neighbours, trails = windows.neighbours.shape[1:], windows.trails.shape[1:]
    reported, road = vary(windows.reported), vary(windows.road)
    reported[:, Report.HEADING : Report.SLIP] /= np.abs(factor)[:, None]
    road[:, 1:] /= np.abs(factor)[:, None]
    trust = windows.trust * ~chance(LOST, 2)
    return Windows(
        past=pad(vary(windows.past, error), windows.age, reported, trust),
        age=windows.age,
        waited=windows.waited,
        neighbours=vary(windows.neighbours, noise(*neighbours)),
        courses=vary(windows.courses) / np.abs(factor)[:, None] * ~chance(LOST / 2, neighbours[0]),
        trails=vary(windows.trails, noise(*trails)),
        likeness=windows.likeness * ~(chance(LOST, trails[0]) | chance(NO_TRAILS, 1)),
        future=vary(windows.future, np.zeros((len(noisy), 1), np.complex64)),
        reported=reported,
        trust=trust,
        ego=vary(windows.ego),
        road=road,
        unmoved=windows.unmoved,
    )
