"""The numbers that the page's plots draw. No world coordinate is among them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from driver_tl_ros.report.frames import Frames
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.page.packing import Rounded, pack
from driver_tl_ros.report.scoring.errors import SteeringErrors
from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.results import REPORTED

DEGREES, METRES = 0.01, 0.05  # the resolutions of steering and of the bird's-eye view
MAX_STEP = 15.0  # m in one tick; more is a jump of the navigation
LAYER_STEPS = {
    "objects": (METRES, METRES, 0.02, 0.1, 0.1),
    "road": (METRES, METRES),
    "path": (METRES, METRES, METRES / 2),
    "conflicts": (1, 0.01, PERIOD),
    "futures": (1, *[2 * METRES] * 10),
}
GAIN_POINTS = 200
GAP = "steering or navigation did not arrive"


def plot_data(
    log: SteeringLog, errors: dict[float, SteeringErrors], traffic: Mapping[str, Frames]
) -> dict[str, Any]:
    elapsed, (x, y, heading) = log.elapsed, local_pose(log)
    columns = {
        "time": Rounded(elapsed, PERIOD),
        "key": Rounded(log.key % 2**20),  # enough to tell where a stride begins
        "angle": Rounded(np.degrees(log.angle), DEGREES),
        "speed": Rounded(3.6 * log.speed, 0.1),
        "left": Rounded(np.nan_to_num(log.intent[:, 0]), 0.01),
        "right": Rounded(np.nan_to_num(log.intent[:, 1]), 0.01),
        "x": Rounded(x, METRES / 5),
        "y": Rounded(y, METRES / 5),
        "heading": Rounded(heading, 1e-4),
    }
    for number, horizon in enumerate(REPORTED):
        scored = np.zeros(len(elapsed))
        scored[errors[horizon].ticks if horizon in errors else []] = 1
        columns[f"scored.{number}"] = Rounded(scored)
        columns[f"mean.{number}"] = Rounded(np.degrees(log.mean[:, number]), DEGREES)
        columns[f"band.{number}"] = Rounded(np.degrees(Z * log.std[:, number]), DEGREES)
    layers = {**log.layers, **traffic}
    for name, frames in layers.items():
        columns |= _layer(name, frames, log.key)
    return {
        "packed": pack(columns),
        "horizons": REPORTED,
        "layers": list(layers),
        "stride": max(frames.stride for frames in layers.values()),
        "band": Z,
        "withheld": withheld_spans(log),
        "suspect": _runs(log.suspect, elapsed),
        "laneChanges": _runs(log.changing_lane, elapsed),
        "refits": elapsed[1:][np.diff(log.refits) > 0].round(1).tolist(),
        "gains": [_gain(horizon, scored, elapsed) for horizon, scored in errors.items()],
    }


def local_pose(log: SteeringLog) -> tuple[Array, Array, Array]:
    """x, y and heading from the first pose, by adding up steps, so that no jump tells a place."""
    x, y, yaw = log.pose.T
    steps, turns = np.diff(x + 1j * y) * np.exp(-1j * yaw[:-1]), np.diff(yaw)
    measured = (np.abs(steps) < MAX_STEP) & np.isfinite(turns) & (np.diff(log.key) == 1)
    steps = np.where(measured, steps, log.speed[:-1] * PERIOD)
    turns = np.where(measured, turns, np.nan_to_num(log.yaw_rate[:-1]) * PERIOD)
    heading = np.append(0.0, turns.cumsum())
    place = np.append(0.0, (steps * np.exp(1j * heading[:-1])).cumsum())
    return place.real, place.imag, heading


def withheld_spans(log: SteeringLog) -> list[dict[str, Any]]:
    """Those of the signal check, and the gaps in the inputs, in seconds into the drive."""
    ends, spans = np.append(-PERIOD, log.elapsed), []
    for span, before in zip(log.withheld, log.withheld_after, strict=True):
        start = float(ends[before]) + PERIOD
        end = float(ends[before + 1]) if before < len(log.time) else start + span.ticks * PERIOD
        spans.append((start, end, span.reason))
    pauses = np.flatnonzero(np.diff(ends) > 1.5 * PERIOD).tolist()
    for before in set(pauses) - set(log.withheld_after):
        spans.append((float(ends[before]) + PERIOD, float(ends[before + 1]), GAP))
    return [
        {"start": round(a, 1), "end": round(b, 1), "reason": why} for a, b, why in sorted(spans)
    ]


def _layer(name: str, frames: Frames, keys: Array) -> dict[str, Rounded]:
    ticks = keys.searchsorted(frames.keys).clip(max=len(keys) - 1)
    kept = np.abs(keys[ticks] - frames.keys) <= 1  # futures go on while steering is withheld
    rows = frames.rows[kept.repeat(frames.counts)]
    return {
        f"{name}.tick": Rounded(ticks[kept]),
        f"{name}.count": Rounded(frames.counts[kept]),
        **{f"{name}.{n}": Rounded(rows[:, n], step) for n, step in enumerate(LAYER_STEPS[name])},
    }


def _runs(mask: Array, elapsed: Array) -> list[list[float]]:
    """The start and end of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return list((elapsed[edges - (0, 1)] + (0, PERIOD)).round(1).tolist())


def _gain(horizon: float, scored: SteeringErrors, elapsed: Array) -> dict[str, Any]:
    """The RMS error so far over the twin's, in percent."""
    own, twin = (np.cumsum(scored.errors[name] ** 2) + 1e-12 for name in ("predicted", "source"))
    shown = np.unique(np.linspace(0, len(own) - 1, GAIN_POINTS).astype(int))
    return {
        "horizon": horizon,
        "time": elapsed[scored.ticks[shown]].round(1).tolist(),
        "change": (100 * np.sqrt(own / twin)[shown] - 100).round(1).tolist(),
    }
