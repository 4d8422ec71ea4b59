"""A drive's predictions against what the driver then did."""

from __future__ import annotations

from typing import Any

import numpy as np

from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.results import REPORTED

PREDICTORS = {"predicted": "Predicted", "source": "Unadapted source", "hold": "Hold last value"}


def outcomes(log: SteeringLog) -> Array:
    """(states, horizons) the angle that came; NaN after a gap, the end or a suspect angle."""
    ticks = np.rint(np.array(REPORTED) * RATE).astype(int)
    later = np.minimum(np.arange(len(log.time))[:, None] + ticks, len(log.time) - 1)
    on_time = np.abs(log.time[later] - log.time[:, None] - REPORTED) < 0.01
    believed = ~(log.suspect[later] | log.suspect[:, None])
    return np.where(on_time & believed, log.angle[later], np.nan)


def errors(log: SteeringLog) -> dict[str, Array]:
    """In degrees, (states, horizons), for each of PREDICTORS."""
    truth = outcomes(log)
    predictions = log.mean, log.source, log.angle[:, None]
    return {
        name: np.degrees(each - truth) for name, each in zip(PREDICTORS, predictions, strict=True)
    }


def scores(log: SteeringLog) -> list[dict[str, Any]]:
    """One entry for each horizon that could be scored."""
    entries, error = [], errors(log)
    for column, horizon in enumerate(REPORTED):
        known = np.isfinite(error["hold"][:, column])
        if known.any():
            mse = {name: float((each[known, column] ** 2).mean()) for name, each in error.items()}
            inside = np.abs(error["predicted"][known, column]) <= np.degrees(
                Z * log.std[known, column]
            )
            entries.append(
                {
                    "horizon": horizon,
                    "rms_degrees": {name: value**0.5 for name, value in mse.items()},
                    "mse_over_hold": mse["predicted"] / mse["hold"] if mse["hold"] else None,
                    "band_coverage": float(inside.mean()),
                }
            )
    return entries


def score_table(entries: list[dict[str, Any]], simulated: bool) -> Table:
    rows = [
        [
            f"{entry['horizon']} s",
            *entry["rms_degrees"].values(),
            entry["mse_over_hold"] or "n/a",
            f"{entry['band_coverage']:.0%}",
        ]
        for entry in entries
    ]
    title = "RMS steering error, degrees" + (" (simulated drive)" if simulated else "")
    note = (
        "Root mean square (RMS) error: lower is better. A mean squared error (MSE) over hold's "
        "below 1 beats holding the last value."
    )
    columns = ["Horizon", *PREDICTORS.values(), "MSE / hold", "90 % band covers"]
    return Table("scores", title, columns, rows, note)
