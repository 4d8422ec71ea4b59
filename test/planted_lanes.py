"""Motorway drives with planted lane changes."""

import numpy as np
from planted import CAR, driven, weaving

from driver_tl_ros.evaluation.datasets.drives import aligned

LANE, SPEED, START = 3.5, 25.0, 1000.0


def changing(seconds, crossings, seed=0, camera=True, lead=None):
    """States. `crossings` are times and directions; the indicator comes on `lead` s before each."""
    time = np.arange(round(10 * seconds)) / 10
    across = weaving(seconds, 8.0, seed, 0.08)
    across = np.convolve(across, np.hanning(15) / 7, "same")
    for at, side in crossings:
        phase = np.clip((time - at) / 6 + 0.5, 0, 1)
        across += side * LANE * phase**3 * (10 - 15 * phase + 6 * phase**2)
    curvature = np.gradient(np.gradient(across, 0.1), 0.1) / SPEED**2
    offsets = (across + LANE / 2) % LANE - LANE / 2 if camera else across * np.nan
    states = []
    for state in aligned(driven(CAR.angle(curvature, SPEED), SPEED, START)):
        now = state.time - START
        shown = None if lead is None else sum(s for at, s in crossings if 0 < at - now <= lead)
        states.append(state._replace(lane_offset=offsets[round(now * 10)], indicator=shown))
    return states


def to_and_fro(seconds, every=20):
    return [(at, 1 - n % 2 * 2) for n, at in enumerate(range(every, seconds - 5, every))]


def predicted(predictor, states):
    return [each for state in states for each in predictor.advance(state)] + predictor.flush()
