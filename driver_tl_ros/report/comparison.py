"""Replays side by side, from their output folders."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.report.files import STEERING, SUMMARY
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.scoring import accuracy, paired_difference

SAME_SHAPE = 0.99  # correlation of two replays' measured steering, if they are of one drive
_MOMENT = ["tick", "horizon", "repeat"]
_NUMBERS = ["time", "horizon", "steering", "std", "measured", "hold"]


class Replayed(NamedTuple):
    name: str
    summary: dict[str, Any]
    scored: pd.DataFrame  # indexed by _MOMENT, in order of time; angles in degrees


def read_replay(folder: Path) -> Replayed:
    try:
        facts = json.loads((folder / SUMMARY).read_bytes())
        rows = pd.read_csv(folder / STEERING, usecols=_NUMBERS, dtype=float)
        facts = {key: facts[key] for key in ("bag", "simulated", "verdict", "parameters")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{folder} is not the output folder of one replay by this release, with {STEERING} "
            f"and {SUMMARY} as they were written: {error}"
        ) from error
    rows["tick"] = (rows.pop("time") * 1000).round()
    rows["repeat"] = rows.groupby(_MOMENT[:2]).cumcount()  # a clock may jump back
    scored = np.degrees(rows.set_index(_MOMENT).dropna())
    if scored.empty:
        raise UserError(f"{folder} holds no steering prediction that has an outcome")
    return Replayed(str(folder), facts, scored)


def comparison_table(first: Replayed, other: Replayed) -> Table:
    """One replay against the first: on the moments that both scored, if they are of one drive."""
    own = other.scored[other.scored.index.isin(first.scored.index)]
    base = first.scored.loc[own.index]
    if not (paired := _same_drive(own, base)):
        own, base = other.scored, first.scored
    bases = dict(list(base.groupby("horizon")))
    rows: list[list[Cell]] = []
    for horizon, part in own.groupby("horizon"):
        if (rival := bases.get(horizon)) is not None:
            finding = _finding(part, rival) if paired else ["", "another drive: not paired"]
            scores = chain(*zip(_scores(part), _scores(rival), strict=True))
            rows.append([f"{horizon} s", len(part), *scores, *finding])
    columns = ["Horizon", "Predictions", "RMS error", "First's", "MSE / hold", "First's"]
    columns += ["Band covers", "First's", "Difference (95 % interval)", "Finding"]
    note = (
        "Root mean square (RMS) steering error in degrees, and mean squared error (MSE) over that "
        "of holding the last value: lower is better. The band should cover 90 %. Replays of one "
        "drive are paired on the moments that both scored, and resampled in blocks of up to 30 s."
    )
    simulated = " (simulated)" if first.summary["simulated"] or other.summary["simulated"] else ""
    title = f"{other.name} against the first, {first.name}{simulated}"
    return Table("comparison", title, columns, rows, note)


def settings_table(replays: Sequence[Replayed]) -> Table:
    """The recordings, what the signal check made of them, and the parameters that differ."""
    summaries = [each.summary for each in replays]
    rows: list[list[Cell]] = [
        ["Recording", *(each["bag"] for each in summaries)],
        ["Steering", *(each["verdict"]["steering"] for each in summaries)],
        ["Ticks missing", *(each["verdict"].get("missing_ticks", "") for each in summaries)],
        ["Ticks withheld", *(each["verdict"]["withheld_ticks"] for each in summaries)],
    ]
    for name in dict.fromkeys(name for each in summaries for name in each["parameters"]):
        values = [str(each["parameters"].get(name, "")) for each in summaries]
        if len(set(values)) > 1:
            rows.append([name, *values])
    return Table("settings", "What differs", ["", *(each.name for each in replays)], rows)


def _same_drive(own: pd.DataFrame, base: pd.DataFrame) -> bool:
    """Stamps alone do not tell, since logs and simulator runs all start at zero."""
    one, other = own["measured"].to_numpy(), base["measured"].to_numpy()
    return bool(len(one) and one @ other >= SAME_SHAPE * np.sqrt((one @ one) * (other @ other)))


def _error(rows: pd.DataFrame) -> Array:
    return np.asarray(rows["steering"] - rows["measured"])


def _scores(rows: pd.DataFrame) -> list[Cell]:
    predicted, outcome, held, std = rows[["steering", "measured", "hold", "std"]].to_numpy().T
    found = accuracy(predicted, outcome, held, Z * std)
    ratio = float(found.mse_over_hold) if found.hold_mse else "n/a"
    return [float(found.rms), ratio, f"{found.coverage:.0%}"]


def _finding(own: pd.DataFrame, base: pd.DataFrame) -> list[Cell]:
    paired = paired_difference(_error(own), _error(base))
    word = "better" if paired.lower else "worse" if paired.higher else "no clear difference"
    return [str(paired), word]
