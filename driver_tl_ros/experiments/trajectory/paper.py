"""The paper's Table 2: Social-STGCNN plain, with GSM and with D-GSM, over three and four sites."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from driver_tl_ros.experiments.trajectory.data import SEQUENCE, find_benchmarks
from driver_tl_ros.experiments.trajectory.runs import Runs, constant_velocity, mean, pair, score
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.trajectory.dgsm.methods import Schedule
from driver_tl_ros.trajectory.model.models import TrajectoryModel
from driver_tl_ros.trajectory.model.stgcnn import SocialStgcnn

SITES = SEQUENCE[:4]
COMPARED = {"Vanilla": "fine-tune", "GSM": "gsm", "D-GSM": "d-gsm"}
STEP_COST = 6  # of this model over the default one, roughly


class PaperRuns(Runs):
    def untrained(self) -> TrajectoryModel:
        return SocialStgcnn(self.parameters.seed)

    def schedule(self, windows: int, parameters: Trajectory) -> Schedule:
        steps = max(1, parameters.site_steps // STEP_COST)
        return Schedule(steps, rate=3e-3, batch=48, constrained=0.03, refresh=2, decay=0.0)


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    sites = find_benchmarks(data, parameters, fleet, SITES)
    runs = [PaperRuns(sites, parameters.trajectory, seed) for seed in range(seeds)]
    return [_table(runs, SITES[:3]), _table(runs, SITES)]


def _table(runs: Sequence[PaperRuns], order: Sequence[str]) -> Table:
    tests = [runs[0].sites[name].test for name in order]
    groups = [[each.after(method, order).model for each in runs] for method in COMPARED.values()]
    groups.append([each.joint(order).model for each in runs])
    columns = [[constant_velocity(test) for test in tests]]
    columns += [[mean(score(m, test) for m in models) for test in tests] for models in groups]
    rows: list[list[Cell]] = []
    by_site = [*zip(*columns, strict=True), [mean(column) for column in columns]]
    for name, (steady, *scores) in zip([*order, "Mean"], by_site, strict=True):
        cells = (f"{pair(*each[:2])} ({pair(*each[2:4])})" for each in scores)
        rows.append([name, pair(*steady[:2]), *cells])
    schedule = runs[0].schedule(0, runs[0].parameters)
    return Table(
        f"table2_{len(order)}_scenarios",
        f"Social-STGCNN after {', '.join(order)}: ADE / FDE (m) of the mean path (best of 20)",
        ["Tested on", "Constant velocity", *COMPARED, "Joint training"],
        rows,
        f"Scaled to a CPU: {schedule.steps} steps of {schedule.batch} windows a site, where the "
        f"paper has 250 epochs; trajectory.site_steps raises it. Mean of {len(runs)} seed(s).",
    )
