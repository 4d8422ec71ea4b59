"""report.html: one file with its numbers, its scripts from page/ and Plotly inside.

No world coordinate is among the numbers.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from driver_tl_ros import __version__
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import to_values
from driver_tl_ros.report import habits, scores, verdict
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.scores import SteeringErrors
from driver_tl_ros.report.tables import cell_text
from driver_tl_ros.report.traffic import traffic_score_table
from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.results import REPORTED

SCRIPTS = ("drive", "plots", "timeline", "birds_eye", "main")
METHODS = {"default": "IWGPR (default method)", "paper": "IWGPR (as published)"}
DEGREES, METRES = 0.01, 0.05  # the resolutions of steering and of the bird's-eye view
# The resolution of each column of each layer; frames.py says what the columns are.
LAYER_STEPS = {
    "objects": (1, METRES, METRES, 0.02, 0.1, 0.1, 0.1),
    "road": (METRES, METRES),
    "path": (METRES, METRES, METRES / 2),
    "conflicts": (1, 0.01, PERIOD),
    "futures": (1, *[2 * METRES] * 10),
}
MAX_STEP = 15.0  # m in one tick; more is a jump of the navigation
GAIN_POINTS = 200
CONFLICTS_APART = 2.0  # s; closer ones are one event
LIMIT = 2**29  # steps, so that twice a difference fits 32 bits. Its negative stands for NaN


class Rounded(NamedTuple):
    values: Array  # (n,)
    step: float = 1.0  # to which they are rounded


def render(log: SteeringLog, summary: dict[str, Any], layers: Mapping[str, Frames]) -> str:
    """`layers` are the traffic's part of the bird's-eye view."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["cell"] = cell_text
    errors, traffic = scores.steering_errors(log), summary["trajectory"]
    if len(log.time):
        drive = _drive(log, {**log.layers, **layers}, summary["parameters"])
        start = drive["clocks"][0][1]
    else:
        drive, start = None, min((each["time"] for each in traffic["events"]), default=0)
    gains = {name: entries for name, entries in summary["gains"].items() if entries}
    return environment.from_string(_own("report.html.j2")).render(
        summary=summary,
        version=__version__,
        setting=_setting(summary),
        headlines=verdict.headlines(summary),
        details=verdict.details(summary["verdict"]),
        notes=verdict.reading_notes(summary),
        start=start,
        scores=scores.score_table(summary["scores"], summary["simulated"]),
        horizons=[_horizon(log, summary, *each) for each in errors.items()],
        gains={name: scores.gain_table(name, entries) for name, entries in gains.items()},
        habits=habits.habit_table(summary["habits"], summary["source"]["simulated"]),
        habit_dots=list(habits.habit_dots(summary["habits"])),
        traffic_scores=traffic and traffic_score_table(traffic),
        defaults=to_values(Parameters()),
        drive=drive,
        tracked=np.isfinite([log.yaw_rate, log.pose[:, 0]]).any(),
        data={
            "drive": drive,
            "gains": {name: _gain_curves(name, errors, log.elapsed) for name in gains},
            "scenarios": _scenarios(traffic, start),
        },
        style=_own("report.css"),
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        script="\n".join(_own(f"{name}.js") for name in SCRIPTS),
    )


def _own(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _setting(summary: dict[str, Any]) -> list[str]:
    """Who was predicted, how and from what, and then the drive's counts."""
    if not summary["states"]:
        return verdict.counts(summary)
    source, parameters = summary["source"], summary["parameters"]
    file = Path(parameters["source"]).name
    name = f"source {file}" if file else "built-in source"
    count, kind = len(source["drivers"]), "simulated" if source["simulated"] else "recorded"
    return [
        f"{summary['verdict']['seconds'] / 60:.1f} minutes",
        f"driver {summary['driver']}" if summary["driver"] else "unnamed driver",
        METHODS.get(parameters["learning.method"], parameters["learning.method"]),
        f"{name} ({count} {kind} driver{'s' * (count > 1)})",
        *verdict.counts(summary),
    ]


def _horizon(
    log: SteeringLog, summary: dict[str, Any], horizon: float, scored: SteeringErrors
) -> dict[str, Any]:
    """What the page shows only while this horizon is chosen."""
    manoeuvres, turns = scores.manoeuvres(log), bool(np.isfinite(log.yaw_rate).any())
    worst = [
        each._asdict()
        | {
            "time": log.elapsed[each.tick] + horizon,  # where the timeline draws the error
            "speed": 3.6 * log.speed[each.tick],
            "manoeuvre": scores.MANOEUVRES[manoeuvres[each.tick]],
        }
        for each in scores.worst_moments(scored)
    ]
    tables = [
        scores.breakdown_table(title, summary[f"by_{title.lower()}"], horizon)
        for title in (("Speed", "Manoeuvre") if turns else ("Speed",))
    ]
    return {"seconds": horizon, "worst": worst, "manoeuvres": turns, "tables": tables}


def _gain_curves(
    name: str, errors: dict[float, SteeringErrors], elapsed: Array
) -> list[dict[str, Any]]:
    """For each horizon, the change in the RMS error so far, in percent."""
    step, curves = scores.GAINS[name], []
    for horizon, scored in errors.items():
        before, after = (
            np.cumsum(scored.errors[n] ** 2) + 1e-12 for n in (step.before, step.after)
        )
        shown = np.unique(np.linspace(0, len(after) - 1, GAIN_POINTS).astype(int))
        change = (100 * np.sqrt(after / before)[shown] - 100).round(1)
        time = elapsed[scored.ticks[shown]]
        curves.append({"horizon": horizon, "time": time.tolist(), "change": change.tolist()})
    return curves


def _scenarios(traffic: dict[str, Any] | None, start: float) -> dict[str, Any]:
    entries, events = (traffic["scores"], traffic["events"]) if traffic else ([], [])
    return {
        "scores": [each | {"time": each["time"] - start} for each in entries],
        "changes": [each["time"] - start for each in events if each["kind"] == "change"],
    }


def _drive(
    log: SteeringLog, layers: Mapping[str, Frames], parameters: dict[str, Any]
) -> dict[str, Any]:
    """What the timeline and the bird's-eye view draw. Times are seconds into the drive."""
    time, elapsed, _, jumped = log.ticks
    layers = {name: _at_ticks(each, log) for name, each in layers.items() if len(each.rows)}
    object_ids = []
    if objects := layers.get("objects"):  # thinning may have left many ids unused
        used, objects.rows[:, 0] = np.unique(objects.rows[:, 0], return_inverse=True)
        object_ids = [log.object_ids[int(each)] for each in used]
    columns = _tick_columns(log)
    for name, frames in layers.items():
        columns[f"{name}.tick"] = Rounded(frames.keys)
        columns[f"{name}.count"] = Rounded(frames.counts)
        for number, step in enumerate(LAYER_STEPS[name]):
            columns[f"{name}.{number}"] = Rounded(frames.rows[:, number], step)
    restarts = np.append(0, np.flatnonzero(jumped))
    return {
        "packed": _pack(columns),
        "duration": log.duration,
        "clocks": np.column_stack([elapsed, time - elapsed])[restarts].tolist(),
        "horizons": REPORTED,
        "strides": {name: frames.stride for name, frames in layers.items()},
        "objectIds": object_ids,
        "outline": [parameters[f"vehicle.{name}"] for name in ("front", "rear", "width")],
        "band": Z,
        "interruptions": [each._asdict() for each in log.interruptions()],
        "unscored": log.spans(log.among_ticks(log.suspect, False)),
        "laneChanges": [log.elapsed[each].tolist() for each in log.lane_change_ticks],
        "conflicts": _conflict_peaks(layers["conflicts"], elapsed) if "conflicts" in layers else [],
        "refits": log.elapsed[1:][np.diff(log.refits) > 0].tolist(),
    }


def _tick_columns(log: SteeringLog) -> dict[str, Rounded]:
    """A value for every tick. Of a withheld one, only what was read is known."""

    def column(values: Array, step: float = 1.0, withheld: Array | float = np.nan) -> Rounded:
        return Rounded(log.among_ticks(values.astype(float), withheld), step)

    _, elapsed, predicted, jumped = log.ticks
    _, angle, speed, yaw_rate = log.rejected.T
    x, y, heading, tracked = local_pose(log)
    columns = {
        "time": Rounded(elapsed, PERIOD),
        "follows": Rounded((np.diff(elapsed, prepend=-1) < 1.5 * PERIOD) & ~jumped),
        "predicted": Rounded(predicted),
        "suspect": column(log.suspect),
        "key": column(log.key % 2**20),  # its low bits, which show where a layer's stride begins
        "angle": column(np.degrees(log.angle), DEGREES, np.degrees(angle)),
        "speed": column(3.6 * log.speed, 0.1, 3.6 * speed),
        "yawRate": column(np.degrees(log.yaw_rate), DEGREES, np.degrees(yaw_rate)),
        "left": column(log.intent[:, 0], 0.01),
        "right": column(log.intent[:, 1], 0.01),
        "x": column(x, METRES / 5),
        "y": column(y, METRES / 5),
        "heading": column(heading, 1e-4),
        "tracked": column(tracked),
    }
    for number in range(len(REPORTED)):
        columns[f"mean.{number}"] = column(np.degrees(log.mean[:, number]), DEGREES)
        columns[f"band.{number}"] = column(np.degrees(Z * log.std[:, number]), DEGREES)
    return columns


def local_pose(log: SteeringLog) -> tuple[Array, Array, Array, Array]:
    """x, y and heading from the first pose, and whether the step to each tick is known.

    Steps are added up, so that the page never gives away a world coordinate.
    """
    x, y, yaw = log.pose.T
    steps, turns = np.diff(x + 1j * y) * np.exp(-1j * yaw[:-1]), np.diff(yaw)
    follows = np.diff(log.key) == 1
    measured = (np.abs(steps) < MAX_STEP) & np.isfinite(turns) & follows
    steps = np.where(measured, steps, log.speed[:-1] * PERIOD)
    turns = np.where(measured, turns, log.yaw_rate[:-1] * PERIOD)
    heading = np.append(0.0, np.nancumsum(turns))
    place = np.append(0.0, (steps * np.exp(1j * heading[:-1])).cumsum())
    return place.real, place.imag, heading, np.append(False, np.isfinite(turns) & follows)


def _at_ticks(frames: Frames, log: SteeringLog) -> Frames:
    """A copy whose keys are indices into `log.ticks`, of the frames that have a prediction."""
    nearest = log.key.searchsorted(frames.keys).clip(max=len(log.key) - 1)
    kept = np.abs(log.key[nearest] - frames.keys) <= 1  # futures go on while steering is withheld
    ticks = np.flatnonzero(log.ticks.predicted)[nearest[kept]]
    return Frames(
        frames.stride, ticks, frames.counts[kept], frames.rows[kept.repeat(frames.counts)]
    )


def _conflict_peaks(frames: Frames, elapsed: Array) -> list[float]:
    """The moment at which each conflict was likeliest."""
    time, chance = elapsed[frames.keys.repeat(frames.counts)], frames.rows[:, 1]
    events = np.split(np.arange(len(time)), np.flatnonzero(np.diff(time) > CONFLICTS_APART) + 1)
    return [float(time[rows[chance[rows].argmax()]]) for rows in events if len(rows)]


def _pack(columns: dict[str, Rounded]) -> dict[str, Any]:
    """Each column's differences, with the sign as the lowest bit, byte by byte, deflated.

    `unpack` in drive.js reads them back.
    """
    deflater, parts = zlib.compressobj(3), []
    for values, step in columns.values():
        steps = np.rint(values / step).clip(1 - LIMIT, LIMIT - 1)
        changes = np.diff(np.nan_to_num(steps, nan=-LIMIT).astype("<i4"), prepend=np.int32(0))
        unsigned = ((changes << 1) ^ (changes >> 31)).astype("<i4")
        parts.append(deflater.compress(unsigned.view(np.uint8).reshape(-1, 4).T.tobytes()))
    return {
        "columns": [(name, len(values), step) for name, (values, step) in columns.items()],
        "unknown": -LIMIT,
        "bytes": base64.b64encode(b"".join([*parts, deflater.flush()])).decode(),
    }
