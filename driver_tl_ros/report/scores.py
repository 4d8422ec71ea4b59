"""One drive's steering scores: whole, by kind of driving, and what the road and learning gained.

The thresholds between kinds of driving are set by hand, not tuned.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.features import MIN_SPEED
from driver_tl_ros.steering.results import REPORTED
from driver_tl_ros.steering.scoring import (
    PairedDifference,
    accuracy,
    extrapolated,
    outcomes,
    paired_difference,
)

TRIVIAL = {"hold": "Hold last value", "linear": "Hold last rate", "zero": "Wheel centred"}
SPEED_EDGES = (10, 30, 60, 90)  # km/h
SPEEDS = ("Under 10 km/h", "10 to 30 km/h", "30 to 60 km/h", "60 to 90 km/h", "Over 90 km/h")
# Each tick is the first of these that fits.
MANOEUVRES = (
    "Machine steering",
    "Standing or reversing",
    "Lane change",
    "Turn",
    "Bend",
    "Straight",
    "No yaw rate",
)
TURN_RADIUS, BEND_RADIUS = 50.0, 800.0  # m: the tightest between now and the furthest horizon
WORST_MOMENTS = 8
MOMENT = 5 * RATE  # predictions to either side of a peak that belong to it
NO_GAIN = 1e-6  # degrees; predictions that differ by less are the same

Score = dict[str, Any]


class GainStep(NamedTuple):
    """Two predictors that differ in one thing."""

    subject: str
    before: str
    after: str
    note: str


GAINS = {
    "road": GainStep(
        "the road ahead",
        "no_road",
        "source",
        "The source model without and with the road ahead. Neither learns the driver.",
    ),
    "learning": GainStep(
        "learning",
        "source",
        "predicted",
        "The source model alone, and as adapted to the driver. Both have the same road ahead.",
    ),
}


class SteeringErrors(NamedTuple):
    """Of some predictions at one horizon, all of which have an outcome. In degrees."""

    ticks: Array  # their indices in the log
    errors: dict[str, Array]  # for each of `predictions`
    half_band: Array

    def rms(self, name: str) -> float:
        return float(np.sqrt(np.mean(self.errors[name] ** 2)))

    def difference(self, first: str, second: str) -> dict[str, Any]:
        """The first's RMS error less the second's, as the fields of a PairedDifference."""
        return paired_difference(self.errors[first], self.errors[second])._asdict()

    def among(self, chosen: Array) -> SteeringErrors:
        """`chosen` is a mask over the whole log."""
        kept = chosen[self.ticks]
        errors = {name: each[kept] for name, each in self.errors.items()}
        return SteeringErrors(self.ticks[kept], errors, self.half_band[kept])


class WorstMoment(NamedTuple):
    tick: int  # the prediction's index in the log
    error: float  # degrees
    half_band: float
    share: float  # of the drive's squared error


def measured(log: SteeringLog) -> Array:
    """(ticks, horizons) the angle that came; NaN after a gap, the end or a suspect angle."""
    return outcomes(log.time, log.angle, REPORTED, ~log.suspect)


def predictions(log: SteeringLog) -> dict[str, Array]:
    """Ours, the source model's with and without the road, and the trivial ones.

    Each broadcasts to (ticks, horizons).
    """
    return {
        "predicted": log.mean,
        "source": log.source,
        "no_road": log.no_road,
        "hold": log.angle[:, None],
        "linear": extrapolated(log.time, log.angle, REPORTED),
        "zero": np.zeros(1),
    }


def steering_errors(log: SteeringLog) -> dict[float, SteeringErrors]:
    """For each horizon that has an outcome."""
    truth, found = measured(log), {}
    errors = {name: np.degrees(each - truth) for name, each in predictions(log).items()}
    for column, horizon in enumerate(REPORTED):
        if len(index := np.flatnonzero(np.isfinite(truth[:, column]))):
            own = {name: each[index, column] for name, each in errors.items()}
            found[horizon] = SteeringErrors(index, own, np.degrees(Z * log.std[index, column]))
    return found


def score(horizon: float, scored: SteeringErrors) -> Score:
    own, hold = scored.errors["predicted"], scored.errors["hold"]
    found = accuracy(own, np.zeros(len(own)), hold, scored.half_band)  # errors, so the truth is 0
    return {
        "horizon": horizon,
        "predictions": len(scored.ticks),
        "rms_degrees": {name: scored.rms(name) for name in scored.errors},
        "mse_over_hold": float(found.mse_over_hold) if found.hold_mse else None,
        "band_coverage": float(found.coverage),
    }


def scores(errors: dict[float, SteeringErrors]) -> list[Score]:
    """Each horizon's score, with the predictor's error less each rival's."""
    entries = []
    for horizon, scored in errors.items():
        rivals = [name for name in scored.errors if name != "predicted"]
        differences = {name: scored.difference("predicted", name) for name in rivals}
        entries.append(score(horizon, scored) | {"difference_degrees": differences})
    return entries


def score_table(entries: list[Score], simulated: bool) -> Table:
    rows = [
        [
            f"{entry['horizon']} s",
            *(entry["rms_degrees"][name] for name in ("predicted", *TRIVIAL)),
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
    columns = ["Horizon", "Predicted", *TRIVIAL.values(), "MSE / hold", "90 % band covers"]
    return Table("scores", title, columns, rows, note)


def gains(errors: dict[float, SteeringErrors]) -> dict[str, list[Score]]:
    """For each of GAINS, a score for each horizon; none if it changed no prediction."""
    found: dict[str, list[Score]] = {name: [] for name in GAINS}
    for name, (_, before, after, _) in GAINS.items():
        changes = (each.errors[after] - each.errors[before] for each in errors.values())
        if any(np.abs(each).max() > NO_GAIN for each in changes):
            found[name] = [
                {
                    "horizon": horizon,
                    "rms_degrees": {"without": each.rms(before), "with": each.rms(after)},
                    "difference_degrees": each.difference(after, before),
                }
                for horizon, each in errors.items()
            ]
    return found


def gain_table(name: str, entries: list[Score]) -> Table:
    rows: list[list[Cell]] = []
    for entry in entries:
        before, after = entry["rms_degrees"].values()
        paired = PairedDifference(**entry["difference_degrees"])
        finding = "helped" if paired.lower else "harmed" if paired.higher else "unclear"
        change = f"{round(100 * after / before) - 100:+d}%" if before else "n/a"
        interval = "too short" if paired.low is None else f"{paired.low:+.2g} to {paired.high:+.2g}"
        rows.append([f"{entry['horizon']} s", before, after, change, interval, finding])
    columns = ["Horizon", "Without", "With", "Change", "95 % interval, degrees", "Finding"]
    step = GAINS[name]
    note = f"RMS error in degrees. {step.note}"
    return Table(f"gain_{name}", f"What {step.subject} gained", columns, rows, note)


def speeds(log: SteeringLog) -> Array:
    """(predictions,) index into SPEEDS."""
    return np.digitize(3.6 * np.abs(log.speed), SPEED_EDGES)


def manoeuvres(log: SteeringLog) -> Array:
    """(predictions,) index into MANOEUVRES."""
    ahead = round(REPORTED[-1] * RATE)
    curvature = np.abs(log.yaw_rate) / np.maximum(log.speed, 2 * MIN_SPEED)
    tightest = sliding_window_view(np.pad(curvature, (0, ahead + 1)), ahead + 1)[:-1].max(axis=1)
    shapes = [tightest >= limit for limit in (1 / TURN_RADIUS, 1 / BEND_RADIUS, 0)]
    fits = [log.automated, log.speed < MIN_SPEED, log.changing_lane, *shapes, np.isnan(tightest)]
    return np.asarray(np.argmax(fits, axis=0))


def breakdown(
    errors: dict[float, SteeringErrors], kinds: Array, names: tuple[str, ...]
) -> dict[str, list[Score]]:
    """The scores of each kind of driving that occurs."""
    found: dict[str, list[Score]] = {}
    for kind, name in enumerate(names):
        for horizon, scored in errors.items():
            if len((part := scored.among(kinds == kind)).ticks):
                found.setdefault(name, []).append(score(horizon, part))
    return found


def breakdown_table(title: str, parts: dict[str, list[Score]], horizon: float) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            f"{entry['predictions'] / RATE:.0f}",
            entry["rms_degrees"]["predicted"],
            min(entry["rms_degrees"][rival] for rival in TRIVIAL),
            f"{entry['band_coverage']:.0%}",
        ]
        for name, entries in parts.items()
        for entry in entries
        if entry["horizon"] == horizon
    ]
    columns = [title, "Seconds", "Predicted", "Best trivial", "90 % band covers"]
    return Table("breakdown", title, columns, rows)


def worst_moments(scored: SteeringErrors) -> list[WorstMoment]:
    """The highest peaks of the error. No prediction counts towards two."""
    error = scored.errors["predicted"]
    squares = error**2
    moments: list[WorstMoment] = []
    total = squares.sum()
    while len(moments) < WORST_MOMENTS and squares[peak := int(squares.argmax())]:
        near = np.abs(scored.ticks - scored.ticks[peak]) <= MOMENT
        share = squares[near].sum() / total
        moments.append(WorstMoment(scored.ticks[peak], error[peak], scored.half_band[peak], share))
        squares[near] = 0
    return moments
