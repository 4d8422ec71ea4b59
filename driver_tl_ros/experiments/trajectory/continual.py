"""The default trajectory predictor after five sites in turn, and after going on to a freeway."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from driver_tl_ros.experiments.trajectory.data import SEQUENCE, find_benchmarks
from driver_tl_ros.experiments.trajectory.runs import (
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
from driver_tl_ros.trajectory.tracking.windows import Windows, is_moving

FREEWAY = ("MA", "FT", "US101")


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    sites = find_benchmarks(data, parameters, fleet)
    runs = [Runs(sites, parameters.trajectory, seed) for seed in range(seeds)]
    method = parameters.trajectory.method
    tables = [_accuracy(runs, method, SEQUENCE, "trajectories"), _robustness(runs, method)]
    tables.append(_by_motion(runs, method))
    if FREEWAY[-1] in sites:
        tables.append(_accuracy(runs, method, FREEWAY, "trajectories_freeway"))
    _figure(runs[0], method, out / "trajectories.png")
    return tables


def _accuracy(runs: Sequence[Runs], method: str, order: Sequence[str], name: str) -> Table:
    tests = [runs[0].sites[site].test for site in order]
    joints = [each.joint(order).model for each in runs]
    columns = [
        [constant_velocity(test) for test in tests],
        [score(runs[0].untrained(), test) for test in tests],
        [mean(score(model, test) for model in joints) for test in tests],
        [mean(s) for s in zip(*(each.when_learnt(method, order) for each in runs), strict=True)],
        [mean(s) for s in zip(*(each.final(method, order) for each in runs), strict=True)],
    ]
    by_site = [*zip(*columns, strict=True), [mean(column) for column in columns]]
    rows: list[list[Cell]] = [
        [site, *(pair(*each[:2]) for each in scores), pair(*scores[-1][2:4]), scores[-1].coverage]
        for site, scores in zip([*order, "Mean"], by_site, strict=True)
    ]
    seconds = np.mean([each.after(method, order).seconds for each in runs])
    return Table(
        name,
        f"ADE / FDE (m) after {', '.join(order)} in turn, with {method}",
        [
            *("Site", "Constant velocity", "Starting weights", "Joint training"),
            *("When learnt", "At the end", "Best of 6", "95 % region covers"),
        ],
        rows,
        f"ADE forgetting: {forgetting(*columns[3:]):+.3f} m. The last site took {seconds:.0f} s of "
        f"CPU. Mean of {len(runs)} seed(s); coverage is in % at 4 s.",
    )


def _by_motion(runs: Sequence[Runs], method: str) -> Table:
    models = [each.after(method, SEQUENCE).model for each in runs]
    windows = Windows.join([runs[0].sites[name].test for name in SEQUENCE])
    moving = is_moving(windows.past)
    rows: list[list[Cell]] = []
    for name, part in ("Moving", windows[moving]), ("Standing or slow", windows[~moving]):
        if part:
            still, learnt = np.abs(part.future), mean(score(model, part) for model in models)
            rivals = pair(*constant_velocity(part)[:2]), pair(still.mean(), still[:, -1].mean())
            rows.append([name, len(part), *rivals, pair(*learnt[:2]), learnt.coverage])
    columns = [
        "Vehicles",
        "Windows",
        "Constant velocity",
        "Standing still",
        "Model",
        "95 % region covers",
    ]
    return Table("trajectories_by_motion", "ADE / FDE (m) over all five sites", columns, rows)


def _robustness(runs: Sequence[Runs], method: str) -> Table:
    models = [each.after(method, SEQUENCE).model for each in runs]
    by_site = []
    for name in SEQUENCE:
        site = runs[0].sites[name]
        alone = replace(site.test, likeness=np.zeros_like(site.test.likeness))
        scored = [mean(score(m, windows) for m in models) for windows in (site.noisy_test, alone)]
        by_site.append([constant_velocity(site.noisy_test), *scored])
    by_site.append([mean(column) for column in zip(*by_site, strict=True)])
    return Table(
        "trajectories_noise",
        "ADE / FDE (m) of the same model on worse input",
        [
            "Site",
            "10 cm noise: constant velocity",
            "Model",
            "95 % region covers",
            "Clean, no trails",
        ],
        [
            [name, pair(*steady[:2]), pair(*noisy[:2]), noisy.coverage, pair(*alone[:2])]
            for name, (steady, noisy, alone) in zip([*SEQUENCE, "Mean"], by_site, strict=True)
        ],
        "Noise is white, on each axis of every observed position. The model learnt clean tracks.",
    )


def _figure(runs: Runs, method: str, path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    models = [runs.after(method, SEQUENCE[:count]).model for count in range(len(SEQUENCE) + 1)]
    for name in SEQUENCE:
        errors = [score(model, runs.sites[name].test).ade for model in models]
        axes.plot(["start", *SEQUENCE], errors, marker="o", label=name)
    axes.set(xlabel="After learning", ylabel="ADE on the test recordings (m)", ylim=(0, None))
    axes.legend(title="Tested on", ncol=5, loc="lower left")
    figure.savefig(path, dpi=150)
