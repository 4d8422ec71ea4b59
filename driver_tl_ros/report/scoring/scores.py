"""The whole drive's scores, as summary.json and the tables have them."""

from __future__ import annotations

from typing import Any

import numpy as np

from driver_tl_ros.report.scoring.bootstrap import PairedDifference, paired_difference
from driver_tl_ros.report.scoring.errors import PREDICTORS, SteeringErrors
from driver_tl_ros.report.tables import Cell, Table

Score = dict[str, Any]


def score(horizon: float, scored: SteeringErrors) -> Score:
    rms = {name: scored.rms(name) for name in PREDICTORS}
    return {
        "horizon": horizon,
        "predictions": len(scored.ticks),
        "rms_degrees": rms,
        "mse_over_hold": (rms["predicted"] / rms["hold"]) ** 2 if rms["hold"] else None,
        "band_coverage": float(np.mean(np.abs(scored.errors["predicted"]) <= scored.half_band)),
    }


def scores(errors: dict[float, SteeringErrors]) -> list[Score]:
    """Each horizon's score, with the predictor's error less each rival's."""
    entries = []
    for horizon, scored in errors.items():
        (_, own), *rivals = scored.errors.items()
        differences = {name: paired_difference(own, each)._asdict() for name, each in rivals}
        entries.append(score(horizon, scored) | {"difference_degrees": differences})
    return entries


def difference(entry: Score, rival: str) -> PairedDifference:
    return PairedDifference(**entry["difference_degrees"][rival])


def score_table(entries: list[Score], simulated: bool) -> Table:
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


def adaptation_table(entries: list[Score]) -> Table:
    rows: list[list[Cell]] = []
    for entry in entries:
        own, twin = (entry["rms_degrees"][name] for name in ("predicted", "source"))
        paired = difference(entry, "source")
        finding = "helped" if paired.lower else "harmed" if paired.higher else "no clear effect"
        change = f"{own / twin - 1:+.0%}" if twin else "n/a"
        rows.append([f"{entry['horizon']} s", own, twin, change, str(paired), finding])
    columns = ["Horizon", "Predicted", "Twin", "Change", "Difference (95 % interval)", "Learning"]
    note = (
        "RMS error in degrees. The twin has the same source model and the same inputs, and learns "
        "nothing. A negative difference is a gain."
    )
    return Table("adaptation", "What adaptation gained", columns, rows, note)
