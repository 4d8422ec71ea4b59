"""The measures of the paper's section 4.4, for every method and for other orders of the sites."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from driver_tl_ros.experiments.trajectory.data import SEQUENCE, find_benchmarks
from driver_tl_ros.experiments.trajectory.runs import (
    FAMILIES,
    Runs,
    constant_velocity,
    forgetting,
    mean,
    pair,
    score,
)
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.trajectory.dgsm.methods import METHODS

ORDERS = (SEQUENCE, SEQUENCE[::-1], ("MT", "SR", "MA", "EP", "FT"))
COLUMNS = (
    *("ADE / FDE at the end", "ADE before learning", "ADE when learnt", "Forgetting"),
    *("CPU s, last site", "Windows used", "Memory (MB)"),
)


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    sites = find_benchmarks(data, parameters, fleet)
    runs = [Runs(sites, parameters.trajectory, seed) for seed in range(seeds)]
    baselines = _baselines(runs)
    methods = [[name, *_measures(runs, name, SEQUENCE)] for name in (*METHODS, *FAMILIES)]
    default = parameters.trajectory.method
    orders = [[" ".join(order), *_measures(runs, default, order)] for order in ORDERS]
    note = (
        f"Metres; at most {parameters.trajectory.site_steps} steps a site; "
        f"mean of {seeds} seed(s). 'Before learning' is the error on a new site. "
        "The progressive network is told which site it is on."
    )
    _figure(methods, out / "trajectory_methods.png")
    return [
        Table("trajectory_methods", "Methods", ["Method", *COLUMNS], baselines + methods, note),
        Table(
            "trajectory_orders", f"Orders, with {default}", ["Order", *COLUMNS], baselines + orders
        ),
    ]


def _baselines(runs: Sequence[Runs]) -> list[list[Cell]]:
    tests = [runs[0].sites[name].test for name in SEQUENCE]
    joints = [each.joint(SEQUENCE) for each in runs]
    joint = mean(score(stage.model, test) for stage in joints for test in tests)
    blank = [""] * (len(COLUMNS) - 1)
    return [
        ["constant velocity", pair(*mean(map(constant_velocity, tests))[:2]), *blank],
        ["joint training", pair(*joint[:2]), *blank],
    ]


def _measures(runs: Sequence[Runs], method: str, order: Sequence[str]) -> list[Cell]:
    final = [each.final(method, order) for each in runs]
    learnt = [each.when_learnt(method, order) for each in runs]
    unseen = mean(
        score(each.after(method, order[:count]).model, each.sites[order[count]].test)
        for each in runs
        for count in range(1, len(order))
    )
    last = [each.after(method, order) for each in runs]
    return [
        pair(*mean(map(mean, final))[:2]),
        unseen.ade,
        mean(map(mean, learnt)).ade,
        round(float(np.mean(list(map(forgetting, learnt, final)))), 3),
        float(np.mean([stage.seconds for stage in last])),
        round(np.mean([stage.allocated for stage in last])),
        last[0].stored / 1e6,
    ]


def _figure(rows: Sequence[Sequence[Cell]], path: Path) -> None:
    figure = Figure(figsize=(7, 3), layout="constrained")
    names = [str(row[0]) for row in rows]
    panels = ("Forgetting", "ADE forgetting (m)"), ("CPU s, last site", "CPU for the last site (s)")
    for axes, (column, label) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        axes.barh(names, [row[1 + COLUMNS.index(column)] for row in rows])
        axes.set_xlabel(label)
    figure.savefig(path, dpi=150)
