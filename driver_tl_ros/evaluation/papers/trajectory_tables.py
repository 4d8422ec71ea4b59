"""The tables at fixed sites: D-GSM's Table 2, the default model, and the methods compared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from driver_tl_ros.evaluation.datasets.interaction import SEQUENCE, find_benchmarks
from driver_tl_ros.evaluation.papers.stgcnn import SocialStgcnn
from driver_tl_ros.evaluation.papers.trajectory_runs import (
    FAMILIES,
    JOINT,
    Order,
    Runs,
    SiteScores,
    constant_velocity,
    mean,
    path_scores,
)
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.trajectory.dgsm.memory import METHODS, Schedule
from driver_tl_ros.trajectory.model.default_model import TrajectoryModel
from driver_tl_ros.trajectory.tracking.windows import Windows, is_moving

COMPARED = {"Vanilla": "fine-tune", "GSM": "gsm", "D-GSM": "d-gsm", "Joint training": JOINT}
STEP_COST = 6  # of the paper's model over the default one, roughly
FREEWAY = ("MA", "FT", "US101")
ORDERS = (SEQUENCE, SEQUENCE[::-1], ("MT", "SR", "MA", "EP", "FT"))
COVERAGE = "95 % region covers"
MEASURES = (
    *("ADE / FDE at the end", "ADE before learning", "ADE when learnt", "Forgetting"),
    *("CPU s, last site", "Windows used", "Memory (MB)"),
)


class PaperRuns(Runs):
    def untrained(self, seed: int) -> TrajectoryModel:
        return SocialStgcnn(seed)

    def schedule(self, windows: int, parameters: Trajectory) -> Schedule:
        steps = max(1, parameters.site_steps // STEP_COST)
        return Schedule(steps, rate=3e-3, batch=48, constrained=0.03, refresh=2, decay=0.0)


def _by_site(
    order: Order, *columns: Sequence[SiteScores]
) -> Iterator[tuple[str, Sequence[SiteScores]]]:
    """Each site with its scores from every column, and then their means."""
    yield from zip(order, zip(*columns, strict=True), strict=True)
    yield "Mean", [mean(column) for column in columns]


def table2(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """The paper's Table 2: Social-STGCNN over three and four sites."""
    sites = find_benchmarks(data, parameters, fleet, SEQUENCE[:4])
    runs, tables = PaperRuns(sites, parameters.trajectory, seeds), []
    schedule = runs.schedule(0, runs.parameters)
    note = (
        f"Scaled to a CPU: {schedule.steps} steps of {schedule.batch} windows a site, where the "
        f"paper has 250 epochs; trajectory.site_steps raises it. Mean of {seeds} seed(s)."
    )
    for order in SEQUENCE[:3], SEQUENCE[:4]:
        learnt = (runs.final(method, order) for method in COMPARED.values())
        rows: list[list[Cell]] = [
            [site, steady.likeliest, *(f"{s.likeliest} ({s.best})" for s in scores)]
            for site, (steady, *scores) in _by_site(order, runs.constant_velocity(order), *learnt)
        ]
        title = (
            f"Social-STGCNN after {', '.join(order)}: ADE / FDE (m) of the mean path (best of 20)"
        )
        columns = ["Tested on", "Constant velocity", *COMPARED]
        tables.append(Table(f"table2_{len(order)}_scenarios", title, columns, rows, note))
    return tables


def default_model(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """The default model after five sites in turn, and after going on to a freeway."""
    runs = Runs(find_benchmarks(data, parameters, fleet), parameters.trajectory, seeds)
    method = runs.parameters.method
    tables = [_accuracy(runs, SEQUENCE, "trajectories"), _robustness(runs), _by_motion(runs)]
    if FREEWAY[-1] in runs.sites:
        tables.append(_accuracy(runs, FREEWAY, "trajectories_freeway"))

    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes, stages = figure.subplots(), ["start", *SEQUENCE]
    for site in SEQUENCE:
        errors = [runs.tested(method, SEQUENCE[:count], site).ade for count in range(len(stages))]
        axes.plot(stages, errors, marker="o", label=site)
    axes.set(xlabel="After learning", ylabel="ADE on the test recordings (m)", ylim=(0, None))
    axes.legend(title="Tested on", ncol=5, loc="lower left")
    figure.savefig(out / "trajectories.png", dpi=150)
    return tables


def _accuracy(runs: Runs, order: Order, name: str) -> Table:
    method = runs.parameters.method
    columns = {
        "Constant velocity": runs.constant_velocity(order),
        "Starting weights": [runs.tested(method, (), site) for site in order],
        "Joint training": runs.final(JOINT, order),
        "When learnt": runs.when_learnt(method, order),
        "At the end": runs.final(method, order),
    }
    return Table(
        name,
        f"ADE / FDE (m) after {', '.join(order)} in turn, with {method}",
        ["Site", *columns, "Best of 6", COVERAGE],
        [
            [site, *(s.likeliest for s in scores), scores[-1].best, scores[-1].coverage]
            for site, scores in _by_site(order, *columns.values())
        ],
        f"ADE forgetting: {runs.forgetting(method, order):+.3f} m. The last site took "
        f"{runs.seconds(method, order):.0f} s of CPU. Mean of {len(runs.seeds)} seed(s); "
        "coverage is in % at 4 s.",
    )


def _by_motion(runs: Runs) -> Table:
    windows = Windows.join([runs.sites[name].test for name in SEQUENCE])
    moving = is_moving(windows.past)
    rows: list[list[Cell]] = []
    for name, part in ("Moving", windows[moving]), ("Standing or slow", windows[~moving]):
        if part:
            learnt = runs.on(runs.parameters.method, SEQUENCE, part)
            scores = constant_velocity(part), path_scores(0.0, part), learnt
            rows.append([name, len(part), *(each.likeliest for each in scores), learnt.coverage])
    columns = ["Vehicles", "Windows", "Constant velocity", "Standing still", "Model", COVERAGE]
    return Table("trajectories_by_motion", "ADE / FDE (m) over all five sites", columns, rows)


def _robustness(runs: Runs) -> Table:
    sites, method = [runs.sites[name] for name in SEQUENCE], runs.parameters.method
    no_trails = [replace(site.test, likeness=0 * site.test.likeness) for site in sites]
    scores = _by_site(
        SEQUENCE,
        [constant_velocity(site.noisy_test) for site in sites],
        [runs.on(method, SEQUENCE, site.noisy_test) for site in sites],
        [runs.on(method, SEQUENCE, windows) for windows in no_trails],
    )
    return Table(
        "trajectories_noise",
        "ADE / FDE (m) of the same model on worse input",
        ["Site", "10 cm noise: constant velocity", "Model", COVERAGE, "Clean, no trails"],
        [
            [site, steady.likeliest, noisy.likeliest, noisy.coverage, alone.likeliest]
            for site, (steady, noisy, alone) in scores
        ],
        "Noise is white, on each axis of every observed position. The model learnt clean tracks.",
    )


def methods(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """The measures of the paper's section 4.4, for every method and for other orders of sites."""
    runs = Runs(find_benchmarks(data, parameters, fleet), parameters.trajectory, seeds)
    rivals = {
        "constant velocity": runs.constant_velocity(SEQUENCE),
        JOINT: runs.final(JOINT, SEQUENCE),
    }
    blank, default = [""] * (len(MEASURES) - 1), runs.parameters.method
    baselines: list[list[Cell]] = [[n, mean(s).likeliest, *blank] for n, s in rivals.items()]
    compared = [[name, *_measures(runs, name, SEQUENCE)] for name in (*METHODS, *FAMILIES)]
    orders = [[" ".join(order), *_measures(runs, default, order)] for order in ORDERS]

    figure = Figure(figsize=(7, 3), layout="constrained")
    panels = ("Forgetting", "ADE forgetting (m)"), ("CPU s, last site", "CPU for the last site (s)")
    for axes, (column, label) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        axes.barh([*METHODS, *FAMILIES], [row[1 + MEASURES.index(column)] for row in compared])
        axes.set_xlabel(label)
    figure.savefig(out / "trajectory_methods.png", dpi=150)
    note = (
        f"Metres; at most {runs.parameters.site_steps} steps a site; mean of {seeds} seed(s). "
        "'Before learning' is the error on a new site. "
        "The progressive network is told which site it is on."
    )
    return [
        Table("trajectory_methods", "Methods", ["Method", *MEASURES], baselines + compared, note),
        Table(
            "trajectory_orders", f"Orders, with {default}", ["Order", *MEASURES], baselines + orders
        ),
    ]


def _measures(runs: Runs, method: str, order: Order) -> list[Cell]:
    last = [runs.stage(method, order, seed) for seed in runs.seeds]
    return [
        mean(runs.final(method, order)).likeliest,
        mean(runs.tested(method, order[:i], order[i]) for i in range(1, len(order))).ade,
        mean(runs.when_learnt(method, order)).ade,
        round(runs.forgetting(method, order), 3),
        runs.seconds(method, order),
        round(np.mean([stage.allocated for stage in last])),
        last[0].stored / 1e6,
    ]
