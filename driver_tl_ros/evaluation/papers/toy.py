"""The paper's toy problem: sin x with noise, learnt around x = 1 and tested around x = 2."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.iwgpr import paper

SOURCE, TARGET, NOISE = norm(1, 0.5), norm(2, 0.25), 0.25
SOURCE_SAMPLES, TEST_SAMPLES = 50, 1000
TARGET_SAMPLES = (10, 50, 250, 1000)  # unlabelled, as in Algorithm 1
DRAWS_PER_SEED = 50
METHODS = ("source mean", "straight line", "GPR", "IWGPR")


class Draw(NamedTuple):
    x: Array
    y: Array
    plain: paper.Regression
    weighted: list[paper.Regression]  # for each of TARGET_SAMPLES
    mse: Array  # (methods, target samples)
    power: float


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    draws = fleet.map(_draw, range(seeds * DRAWS_PER_SEED), "Drawing")
    mse = np.array([draw.mse for draw in draws])
    sdr = 10 * np.log10(np.array([draw.power for draw in draws])[:, None, None] / mse)
    scores = np.stack([mse.mean(axis=0), sdr.mean(axis=0)], axis=2).reshape(len(METHODS), -1)
    wins = (mse[:, 3, -1] < mse[:, 2, -1]).sum()
    _figure(draws[0]).savefig(out / "toy.png", dpi=110)
    title = "Toy problem: MSE and SDR (dB) against the number of unlabelled target samples"
    columns = [f"{score}, {count}" for count in TARGET_SAMPLES for score in ("MSE", "SDR")]
    rows = [[method, *row] for method, row in zip(METHODS, scores.tolist(), strict=True)]
    note = (
        f"With {TARGET_SAMPLES[-1]} target samples IWGPR beats GPR in {wins} of {len(draws)} "
        f"draws. The noise alone is an MSE of {NOISE**2:.4f}. There is no time axis, so there is "
        "no value to hold."
    )
    return [Table("toy", title, ["Method", *columns], rows, note)]


def _draw(seed: int) -> Draw:
    random = np.random.default_rng(seed)
    x = SOURCE.rvs((SOURCE_SAMPLES, 1), random_state=random)
    test = TARGET.rvs((TEST_SAMPLES, 1), random_state=random)
    target = TARGET.rvs((max(TARGET_SAMPLES), 1), random_state=random)
    y, truth = (np.sin(each) + random.normal(0, NOISE, each.shape) for each in (x, test))

    def fit(count: int) -> paper.Regression:
        points = np.vstack([x, target[:count]])
        return paper.regress(points, y, np.arange(len(points)), len(x))

    plain, weighted = fit(0), [fit(count) for count in TARGET_SAMPLES]
    fixed = y.mean(), np.polyval(np.polyfit(x[:, 0], y[:, 0], 1), test), plain.predict(test)[0]
    mse = [
        [((each - truth) ** 2).mean() for each in (*fixed, model.predict(test)[0])]
        for model in weighted
    ]
    return Draw(x, y, plain, weighted, np.transpose(mse), float((truth**2).mean()))


def _figure(draw: Draw) -> Figure:
    figure = Figure(figsize=(11, 4), layout="constrained")
    ratio, fit = figure.subplots(1, 2)
    grid = np.linspace(-0.5, 3, 300)[:, None]
    ratio.plot(grid, SOURCE.pdf(grid), label="source density")
    ratio.plot(grid, TARGET.pdf(grid), label="target density")
    ratio.plot(grid, TARGET.pdf(grid) / SOURCE.pdf(grid), label="true ratio")
    ratio.plot(
        draw.x, draw.weighted[-1].importance.weights, "o", label="uLSIF at the source samples"
    )
    fit.plot(draw.x, draw.y, ".", color="grey", label="source samples")
    fit.plot(grid, np.sin(grid), "k", label="sin x")
    fit.plot(grid, draw.plain.predict(grid)[0], label="GPR")
    fit.plot(grid, draw.weighted[-1].predict(grid)[0], label="IWGPR")
    for axes in (ratio, fit):
        axes.set_xlabel("x")
        axes.legend()
    return figure
