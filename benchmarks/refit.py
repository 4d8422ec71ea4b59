"""A full refit and one prediction, beside densratio with scikit-learn and beside GPyTorch.

Run `python -m benchmarks.refit`. The rows are simulated lane changes, with the paper's inputs.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gpytorch
import numpy as np
import torch
from densratio import densratio
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from threadpoolctl import threadpool_limits

from benchmarks.timing import fastest
from driver_tl_ros.evaluation.datasets import simulated
from driver_tl_ros.evaluation.datasets.drives import Drive
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Array
from driver_tl_ros.steering import source as sources
from driver_tl_ros.steering.adaptation import AdaptiveIWGPR
from driver_tl_ros.steering.drive import observe
from driver_tl_ros.steering.features import ANGLE
from driver_tl_ros.steering.iwgpr import gp, iwms, paper, ulsif
from driver_tl_ros.steering.rows import Rows, folds_of, joined

SOURCES, TARGETS, STEP = 2000, 250, 4  # the angle 0.5 s ahead
Predict = Callable[[Array], tuple[Array, Array]]


def problem(rows: Rows) -> tuple[Array, Array]:
    return rows.x[:, paper.INPUTS], rows.y[:, STEP, None] + rows.x[:, ANGLE, None]


def peer_refit(rows: Rows, fit: Callable[[Array, Array, Array, float, float], Predict]) -> Predict:
    """The grids and folds of `paper.regress`, with densratio and another library's GP."""
    x, y = problem(rows)
    inputs, outputs = paper.Scaling.of(x), paper.Scaling.of(y)
    x, y, fold = inputs(x), outputs(y)[:, 0], folds_of(rows.group, iwms.FOLDS)
    typical = np.sqrt(np.median(gp.squared_distances(x[SOURCES:], x[SOURCES:])))
    ratio = densratio(
        x[SOURCES:],
        x[:SOURCES],
        method="uLSIF",
        sigma=[typical * each for each in ulsif.WIDTHS],
        lambda_=list(ulsif.PENALTIES),
        kernel_num=ulsif.CENTRES,
        verbose=False,
    ).compute_density_ratio(x[:SOURCES])
    weights = np.concatenate([ratio / ratio.mean(), np.ones(TARGETS)])

    def trained(index: Array, width: float, flattening: float, noise: float) -> Predict:
        return fit(
            x[index], y[index], noise**2 / (weights[index] ** flattening + 1e-9), width, noise
        )

    def loss(candidate: tuple[float, ...]) -> float:
        total = 0.0
        for held in (fold == each for each in range(iwms.FOLDS)):
            mean, variance = trained(~held, *candidate)(x[held])
            total += weights[held] @ ((mean - y[held]) ** 2 / variance + np.log(variance))
        return total

    best = trained(fold >= 0, *min(itertools.product(*paper.GRID[:3]), key=loss))

    def predict(points: Array) -> tuple[Array, Array]:
        mean, variance = best(inputs(points))
        return mean[:, None] * outputs.scale + outputs.mean, variance

    return predict


def exact(x: Array, y: Array, noises: Array, width: float, noise: float) -> Predict:
    model = GaussianProcessRegressor(RBF(width), alpha=noises, optimizer=None).fit(x, y)

    def predict(points: Array) -> tuple[Array, Array]:
        mean, std = model.predict(points, return_std=True)
        return mean, std**2 + noise**2

    return predict


class Sparse(gpytorch.models.ExactGP):
    def __init__(self, x: Any, y: Any, likelihood: Any, centres: Any, width: float) -> None:
        super().__init__(x, y, likelihood)
        base = gpytorch.kernels.RBFKernel()
        base.lengthscale = width
        self.kernel = gpytorch.kernels.InducingPointKernel(base, centres, likelihood)

    def forward(self, x: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))


def sparse_with(centres: Array) -> Callable[..., Predict]:
    def fit(x: Array, y: Array, noises: Array, width: float, noise: float) -> Predict:
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(torch.tensor(noises))
        model = Sparse(torch.tensor(x), torch.tensor(y), likelihood, torch.tensor(centres), width)
        model.double().eval()

        def predict(points: Array) -> tuple[Array, Array]:
            with torch.no_grad(), gpytorch.settings.sgpr_diagonal_correction(False):
                posterior = model(torch.tensor(points))
                return posterior.mean.numpy(), posterior.variance.numpy() + noise**2

        return predict

    return fit


def enlarged(rows: Rows, count: int) -> Rows:
    random = np.random.default_rng(0)
    copies = rows[np.arange(count) % len(rows)]
    x = copies.x * (1 + 0.01 * random.standard_normal(copies.x.shape))
    return replace(copies, x=x, key=np.arange(count), group=np.arange(count) // 50)


def lane_change_rows(drive: Drive) -> Rows:
    ends = {round(10 * each.end): each for each in drive.manoeuvres}
    rows = observe(drive.states(), detector=lambda state: ends.get(round(10 * state.time))).rows()
    return rows[rows.manoeuvre]


def main() -> None:
    model = sources.load()
    *others, own = map(lane_change_rows, simulated.load(0))
    source, target, test = joined(others).thinned(SOURCES), own[:TARGETS], own[2 * TARGETS :]
    rows = joined([source, target])
    (x, y), (test_x, test_y) = problem(rows), problem(test)
    centres = gp.spread_centres(paper.Scaling.of(x)(x), paper.RANK)

    contenders: dict[str, tuple[int, Callable[[], Any]]] = {
        "driver_tl_ros, published method": (
            9,
            lambda: paper.regress(x, y, rows.group, SOURCES).predict,
        ),
        "densratio + scikit-learn (exact)": (1, lambda: peer_refit(rows, exact)),
        f"densratio + GPyTorch, rank {paper.RANK}": (
            1,
            lambda: peer_refit(rows, sparse_with(centres)),
        ),
    }
    lines: list[list[Any]] = []
    for name, (repeats, refit) in contenders.items():
        seconds, predict = fastest(refit, repeats)
        one, _ = fastest(lambda predict=predict: predict(test_x[:1]), 200)
        lines.append(
            [
                name,
                seconds,
                1e6 * one,
                np.degrees(np.degrees(((predict(test_x)[0] - test_y) ** 2).mean())),
            ]
        )
    seconds, _ = fastest(model.weighting(target, model.fit.coefficients), 9)
    default = AdaptiveIWGPR.of(model).update(target)
    one, _ = fastest(lambda: default.predict(test.x[:1]), 200)
    mse = np.degrees(np.degrees(((default.predict(test.x).mean - test.y)[:, STEP] ** 2).mean()))
    lines.append(
        [
            f"driver_tl_ros, default, {len(model.rows)} + {TARGETS} rows",
            seconds,
            1e6 * one,
            mse,
        ]
    )
    hold = np.degrees(np.degrees((test.y[:, STEP] ** 2).mean()))
    Table(
        "refit",
        f"Refit on {SOURCES} + {TARGETS} rows, and one prediction with variance",
        ["", "Refit, s", "x ours", "Prediction, µs", "x ours", "Test MSE, deg²"],
        [[name, s, s / lines[0][1], one, one / lines[0][2], mse] for name, s, one, mse in lines],
        f"Simulated drivers, 0.5 s ahead. Holding the angle has an MSE of {hold:.3g}.",
    ).show()

    growth = []
    for count in (SOURCES, 20_000, 200_000):
        large = enlarged(source, count)
        both = joined([large, target])
        published, _ = fastest(
            lambda both=both, count=count: paper.regress(*problem(both), both.group, count), 2
        )
        ours, _ = fastest(lambda large=large: sources.SourceModel(large, ("",), False).fit, 2)
        growth.append([count, published, ours])
    Table("growth", "Refit time, s", ["Source rows", "Published method", "Default"], growth).show()


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
