"""A transfer study's cases as tables and figures. MSEs and their ratios are geometric means."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from driver_tl_ros.report.tables import Table

SCORED = (0.1, 0.5, 1.0)  # s
ABLATION_AT = 10  # manoeuvres
HOLD = "hold last value"
METHODS = (
    HOLD,
    "online ridge",
    "target-only GPR",
    "unadapted source",
    "published IWGPR",
    "BDA + GMR",
    "default",
)
ABLATIONS = ("published IWGPR", "published, no weights")
CASE = ["setting", "half", "source", "target", "seed", "manoeuvres", "horizon"]
HORIZON_COLUMNS = [f"{horizon} s" for horizon in SCORED]


def write(
    results: pd.DataFrame,
    left_out: Sequence[str],
    title: str,
    note: str,
    out: Path,
    development: Sequence[str] = (),
) -> list[Table]:
    """Saves the cases and the figures, and returns the tables."""
    halves = results.target.isin(development).map({True: "development", False: "held-out"})
    results = results.assign(half=halves if development else "all")
    results.to_json(out / "cases.json", orient="records", indent=1)
    _draw(results, title, out)
    mse = results.pivot(index=CASE, columns="method", values="mse").reset_index()
    at = min(ABLATION_AT, results.manoeuvres.max())
    tables = [_curve(part, title, str(name), note) for name, part in results.groupby("setting")]
    tables += [_ablation(mse[mse.manoeuvres == at], title, at), _summary(results, mse, title, at)]
    if left_out:
        tables.append(Table("left_out", "Left out", ["Problem"], [[each] for each in left_out]))
    return tables


def _draw(results: pd.DataFrame, title: str, out: Path) -> None:
    for setting, part in results.groupby("setting"):
        figure = Figure(figsize=(13, 7), layout="constrained")
        panels = figure.subplots(2, len(SCORED), sharex=True)
        for column, horizon in enumerate(SCORED):
            for method in METHODS:
                means = _means(part, method, horizon)
                style: Any = {"marker": "o", "lw": 2.5 if method == "default" else 1.2}
                panels[0, column].semilogy(means.samples, means.mse, label=method, **style)
                panels[1, column].plot(means.samples, means.sdr, **style)
            panels[0, column].set(title=f"{horizon} s ahead", ylabel="MSE, deg²")
            panels[1, column].set(xlabel="Target samples", ylabel="SDR, dB")
        panels[0, 0].legend(fontsize=8)
        figure.suptitle(f"{title}: {setting}")
        figure.savefig(out / f"{str(setting).replace(' ', '_')}.png", dpi=110)


def _means(results: pd.DataFrame, method: str, horizon: float) -> pd.DataFrame:
    own = results[(results.method == method) & (results.horizon == horizon)]
    return own.groupby("manoeuvres").agg({"samples": "mean", "mse": gmean, "sdr": "mean"})


def _curve(results: pd.DataFrame, title: str, setting: str, note: str) -> Table:
    sizes = _means(results, HOLD, SCORED[0]).samples
    columns = []
    for count, samples in sizes.items():
        columns += [f"MSE, {count} ({samples:.0f} samples)", f"SDR, {count}"]
    rows = [
        [f"{horizon} s", method, *_means(results, method, horizon)[["mse", "sdr"]].to_numpy().flat]
        for horizon in SCORED
        for method in METHODS
    ]
    heading = f"{title}, {setting}: MSE (deg²) and SDR (dB) against the target's manoeuvres"
    return Table(setting.replace(" ", "_"), heading, ["Horizon", "Method", *columns], rows, note)


def _ratio(mse: pd.DataFrame, method: str, rival: str, how: Any = gmean) -> list[float]:
    return (mse[method] / mse[rival]).groupby(mse.horizon).agg(how).tolist()


def _ablation(mse: pd.DataFrame, title: str, at: int) -> Table:
    rows: list[list[Any]] = [
        [str(setting), method, *_ratio(part, method, HOLD)]
        for setting, part in mse.groupby("setting")
        for method in ABLATIONS
    ]
    heading = (
        f"{title}: what the importance weights add. MSE over hold-last-value's, {at} manoeuvres"
    )
    return Table("ablation", heading, ["Source", "Variant", *HORIZON_COLUMNS], rows)


def _summary(results: pd.DataFrame, mse: pd.DataFrame, title: str, at: int) -> Table:
    rows: list[list[Any]] = []
    coverage = results.pivot(index=CASE, columns="method", values="coverage").reset_index()
    bands = coverage[coverage.manoeuvres == at].groupby(["setting", "half"])
    for (setting, half), every in mse.groupby(["setting", "half"]):
        part = every[every.manoeuvres == at]
        measures = {f"{each} / hold": _ratio(part, each, HOLD) for each in METHODS[1:]}
        for rival in ("published IWGPR", "online ridge", "unadapted source"):
            measures[f"default / {rival}"] = _ratio(part, "default", rival)
        ended = every[every.manoeuvres == every.manoeuvres.max()]
        worst = _ratio(ended, "default", "unadapted source", "max")
        measures["default / unadapted source, worst case at the end"] = worst
        for method in ("default", "published IWGPR"):
            covered = bands.get_group((setting, half)).groupby("horizon")[method].mean()
            measures[f"{method}: 90 % band covers"] = covered.tolist()
        rows += [[setting, half, name, *values] for name, values in measures.items()]
    heading = f"{title}: MSE ratios after {at} manoeuvres"
    return Table(
        "summary", heading, ["Source", "Target drivers", "Measure", *HORIZON_COLUMNS], rows
    )
