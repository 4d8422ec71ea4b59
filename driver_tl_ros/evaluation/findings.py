"""A study's scores, pooled over drivers: tables, and the sentences that sum them up.

Every figure is a ratio of mean squared errors on the same ticks. Drives of one driver are not
independent, so each driver counts once, and intervals are Student's over drivers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import RATE
from driver_tl_ros.steering.scoring import LEVEL

SHOWN = (0.1, 0.5, 1.0, 3.0)  # s
HEADLINE = 1.0  # s
LONG = 30 * RATE  # ticks of a drive that can count as the worst
BUILT_IN, SOURCE, ADAPTED = "built-in", "source", "adapted"
OWN, STRANGER, PAPER, RIDGE = "own-profile", "stranger-profile", "paper", "ridge"
PREDICTORS = (BUILT_IN, SOURCE, ADAPTED, OWN, STRANGER, PAPER, RIDGE)
# The values of the scores' `scope` and `part`.
ALL, LANE_CHANGES = "all driving", "lane changes"
WHOLE, START, MINUTES, SEEN = "whole drive", "first 2 min", "minutes", "lane changes seen"
# The lower ends of the bins of the last two parts.
BINS = {MINUTES: (0, 1, 2, 5, 10, 20, 40, 80), SEEN: (0, 1, 3, 6, 11, 21, 41)}
EARLIER_BINS = (0, 10, 20, 30, 60)  # minutes of earlier drives

_DRIVE = ["driver", "recording"]
_COLUMNS = [f"{horizon:g} s" for horizon in SHOWN]
_INTERVALS = "Brackets hold the 95 % interval over drivers."


class Pooled(NamedTuple):
    """A geometric mean over drivers. With one driver, `low` and `high` are NaN."""

    ratio: float
    low: float
    high: float

    def __str__(self) -> str:
        ratio, low, high = map(_digits, self)
        return f"{ratio} ({low} to {high})" if low else ratio


def _digits(value: float) -> str:
    return "" if math.isnan(value) else f"{value:#.3g}".rstrip(".")


def pooled(scores: pd.DataFrame) -> Pooled:
    """Of the column `ratio`: first over each driver's rows, and then over the drivers."""
    known = scores.dropna(subset=["ratio"])
    logs = np.log(known["ratio"].clip(lower=1e-12)).groupby(known["driver"]).mean()
    half = stdtrit(len(logs) - 1, (1 + LEVEL) / 2) * logs.sem() if len(logs) > 1 else math.nan
    return Pooled(*np.exp(logs.mean() + np.array([0, -half, half])).tolist())


def ratios_to(
    scores: pd.DataFrame, rival: str, part: str = WHOLE, scope: str = ALL
) -> pd.DataFrame:
    """The scores of one part and scope, with their `ratio` to the rival's on the same ticks.

    The rival is a predictor, `hold`, or `frozen`: the source from which learning started.
    """
    chosen = scores[(scores["part"] == part) & (scores["scope"] == scope)]
    if rival in ("hold", "frozen"):
        base = chosen[f"{rival}_mse"]
    else:
        keys = [*_DRIVE, "bin", "horizon"]
        theirs = chosen[chosen["predictor"] == rival].set_index(keys)["mse"].rename("base")
        base = chosen.join(theirs, on=keys)["base"]
    return chosen.assign(ratio=chosen["mse"] / base.where(base > 0)).dropna(subset=["ratio"])


def only(scores: pd.DataFrame, *predictors: str) -> pd.DataFrame:
    return scores[scores["predictor"].isin(predictors)]


def learners(scores: pd.DataFrame) -> pd.DataFrame:
    """Without the frozen sources, and the paper's method, which starts from another fit."""
    return scores[~scores["predictor"].isin((BUILT_IN, SOURCE, PAPER))]


def on_every_drive(scores: pd.DataFrame) -> pd.DataFrame:
    """Without the profiles, which a driver's first drive does not have."""
    return scores[~scores["predictor"].isin((OWN, STRANGER))]


def in_order(scores: pd.DataFrame) -> list[str]:
    """The predictors that occur: the built-in ones, and then the user's."""
    present = list(scores["predictor"].unique())
    return [name for name in dict.fromkeys([*PREDICTORS, *present]) if name in present]


def profile_ratios(scores: pd.DataFrame, part: str) -> pd.DataFrame:
    """Both profiles over no profile, on the drives that have earlier ones, if any has."""
    ratios = only(ratios_to(scores, ADAPTED, part), OWN, STRANGER)
    later = ratios[ratios["earlier_minutes"] > 0]
    chosen = later if len(later) else ratios
    return chosen.assign(bin=lower_ends(chosen["earlier_minutes"], EARLIER_BINS))


def lower_ends(values: pd.Series | np.ndarray, bins: Sequence[int]) -> np.ndarray:
    return np.array(bins)[np.digitize(values, bins) - 1]


def bin_name(lower: int, bins: Sequence[int], whole_numbers: bool = False) -> str:
    if lower == bins[-1]:
        return f"{lower}+"
    upper = bins[bins.index(lower) + 1] - whole_numbers
    return f"{lower}-{upper}" if upper > lower else str(lower)


def headlines(scores: pd.DataFrame) -> list[str]:
    """Whether learning helps, by how much, and from when."""
    scores = scores[scores["horizon"] == HEADLINE]
    profiles = profile_ratios(scores, START)
    adapting = only(ratios_to(scores, "frozen"), ADAPTED)
    comparisons = {
        "Adapting, against the frozen source": adapting,
        "Adapting, against ridge regression": only(ratios_to(scores, RIDGE), ADAPTED),
        "The driver's own profile, against none, in a drive's first 2 min": only(profiles, OWN),
        "A stranger's profile, against none, in a drive's first 2 min": only(profiles, STRANGER),
    }
    lines = [f"{name}: {_change(each)}." for name, each in comparisons.items() if len(each)]
    curve = only(ratios_to(scores, "frozen", MINUTES), ADAPTED)
    gains = {lower: pooled(each) for lower, each in curve.groupby("bin")}
    # One of many bins may seem to gain by chance, so the whole and every later bin must gain too.
    lost = max((lower for lower, each in gains.items() if each.ratio >= 1), default=-1)
    clear = [lower for lower, each in gains.items() if each.high < 1 and lower > lost]
    if clear and pooled(adapting).high < 1:
        span = bin_name(clear[0], BINS[MINUTES])
        lines.append(f"The gain from adapting is clear from minutes {span} of a drive on.")
    return lines


def _change(ratios: pd.DataFrame) -> str:
    ratio, low, high = (100 * (each - 1) for each in pooled(ratios))
    change = f"{ratio:+.1f} % in mean squared error at {HEADLINE:g} s"
    if math.isnan(low):
        return f"{change}, for one driver"
    finding = "a clear gain" if high < 0 else "a clear loss" if low > 0 else "no clear effect"
    drivers = ratios["driver"].nunique()
    return f"{change} ({low:+.1f} to {high:+.1f} % over {drivers} drivers), {finding}"


def tables(scores: pd.DataFrame) -> list[Table]:
    """Those that have anything to show."""
    scores = scores[scores["horizon"].isin(SHOWN)]
    every = on_every_drive(scores)
    profiles = pd.concat([profile_ratios(scores, part) for part in (START, WHOLE)])
    own = only(profiles, OWN).sort_values("bin", kind="stable")
    found = [
        _pooled_table(
            "whole_drives",
            "Whole drives: MSE over that of holding the wheel",
            ratios_to(every, "hold"),
            note=f"Mean squared error (MSE): lower is better, and 1 is no gain. {_INTERVALS}",
        ),
        _pooled_table(
            "lane_changes",
            "Within lane changes: MSE over that of holding the wheel",
            ratios_to(every, "hold", scope=LANE_CHANGES),
        ),
        _pooled_table(
            "learning",
            "What learning gains: MSE over the frozen source's",
            learners(ratios_to(every, "frozen")),
        ),
        _pooled_table(
            "profiles",
            "What a profile gains: MSE over that with no profile",
            profiles,
            {"Predictor": "predictor", "Scored on": "part"},
            "A driver's own profile holds all their earlier drives.",
        ),
        _pooled_table(
            "earlier_driving",
            "The driver's own profile over no profile, by the minutes in it",
            own.assign(minutes=[bin_name(each, EARLIER_BINS) for each in own["bin"]]),
            {"Minutes": "minutes", "Scored on": "part"},
        ),
        _curve_table(scores, MINUTES, ALL),
        _curve_table(scores, SEEN, LANE_CHANGES),
        _coverage_table(ratios_to(scores, "hold")),
    ]
    if scores["group"].nunique() > 1:
        title = "Whole drives by data set: MSE over that of holding the wheel"
        by = {"Data": "group", "Predictor": "predictor"}
        found.append(_pooled_table("data_sets", title, ratios_to(every, "hold"), by))
    return [table for table in found if table.rows]


def _pooled_table(
    name: str, title: str, ratios: pd.DataFrame, by: dict[str, str] | None = None, note: str = ""
) -> Table:
    """A row for each value of the columns `by`, which are given under their headings."""
    by = by or {"Predictor": "predictor"}
    keys = list(by.values())
    row_numbers = ratios.groupby(keys, sort=False).ngroup()
    rows: list[list[Cell]] = []
    for _, each in ratios.groupby(row_numbers):
        means = [str(pooled(each[each["horizon"] == horizon])) for horizon in SHOWN]
        counts = each["driver"].nunique(), len(each[_DRIVE].drop_duplicates())
        rows.append([*each.iloc[0][keys], *counts, *means, _worst(each)])
    columns = [*by, "Drivers", "Drives", *_COLUMNS, "Worst drive over 30 s"]
    return Table(name, title, columns, rows, note)


def _worst(ratios: pd.DataFrame) -> str:
    long = ratios[ratios["ticks"] > LONG]
    if long.empty:
        return ""
    worst = long.iloc[long["ratio"].argmax()]
    drive = f"{worst['driver']}, {worst['recording']}"
    return f"{_digits(worst['ratio'])} at {worst['horizon']:g} s: {drive}"


def _curve_table(scores: pd.DataFrame, part: str, scope: str) -> Table:
    ratios = learners(ratios_to(scores, "frozen", part, scope))
    ratios = ratios[ratios["horizon"] == HEADLINE]
    names = in_order(ratios)
    rows: list[list[Cell]] = [
        [bin_name(lower, BINS[part], part == SEEN), *(str(pooled(only(each, n))) for n in names)]
        for lower, each in ratios.groupby("bin")
    ]
    title = f"Gain against {part}, in {scope}: MSE at {HEADLINE:g} s over the frozen source's"
    note = "For own-profile, earlier drives count too. Later rows rest on fewer drivers."
    return Table(part.replace(" ", "_"), title, [part.capitalize(), *names], rows, note)


def _coverage_table(scores: pd.DataFrame) -> Table:
    rows: list[list[Cell]] = []
    for name, each in scores.dropna(subset=["coverage"]).groupby("predictor"):
        inside = (each["coverage"] * each["ticks"]).groupby(each["horizon"]).sum()
        shares = (inside / each.groupby("horizon")["ticks"].sum()).reindex(SHOWN)
        rows.append([str(name), *(f"{100 * share:.1f}" for share in shares)])
    return Table("band", "Outcomes inside the 90 % band, in %", ["Predictor", *_COLUMNS], rows)


def by_drive(scores: pd.DataFrame) -> pd.DataFrame:
    """evaluation.csv: a row for each drive, predictor and horizon."""
    keys = [*_DRIVE, "predictor", "horizon"]

    def ratio(rival: str, part: str = WHOLE, scope: str = ALL) -> pd.Series:
        return ratios_to(scores, rival, part, scope).set_index(keys)["ratio"]

    whole = scores[(scores["part"] == WHOLE) & (scores["scope"] == ALL)].set_index(keys)
    columns = {
        "mse_over_hold": ratio("hold"),
        "mse_over_frozen": ratio("frozen"),
        "lane_change_mse_over_hold": ratio("hold", scope=LANE_CHANGES),
        "first_2_min_mse_over_hold": ratio("hold", START),
        "rms_degrees": np.degrees(np.sqrt(whole["mse"])),
        "band_coverage": whole["coverage"],
        **{name: whole[name] for name in ("ticks", "lane_changes", "earlier_minutes", "group")},
    }
    return whole[[]].assign(**columns).reset_index()
