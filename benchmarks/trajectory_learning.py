"""Learning a fifth site, beside the paper's recipe: python -m benchmarks.trajectory_learning DIR

DIR holds INTERACTION's recorded_trackfiles. The paper's recipe would take hours, so it is timed
over a few steps.
"""

from __future__ import annotations

import math
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.evaluation.datasets.interaction import SEQUENCE, find_benchmarks
from driver_tl_ros.evaluation.papers.stgcnn import SocialStgcnn
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.trajectory.dgsm.algorithm import learn_site
from driver_tl_ros.trajectory.dgsm.memory import METHODS, Schedule
from driver_tl_ros.trajectory.dgsm.model_file import starting_model
from driver_tl_ros.trajectory.dgsm.training import train

EPOCHS, BATCH, PAPER_SAMPLES = 250, 128, 10_000
TIMED_STEPS = 10


def main(data: Path) -> None:
    sites = find_benchmarks([data], Parameters(), Fleet(jobs=1))
    parameters = Parameters().trajectory
    stored = starting_model(parameters)
    for name in SEQUENCE[:-1]:  # the cost depends on their memory, not on how well they are learnt
        stored, _ = learn_site(stored, sites[name].train, replace(parameters, site_steps=1))

    start = time.process_time()
    seen = sites[SEQUENCE[-1]].train
    reading = time.process_time() - start
    learn_site(stored, seen, parameters)
    ours = time.process_time() - start

    past = [(each.memory, len(each.memory)) for each in stored.scenarios]
    schedule = Schedule(TIMED_STEPS, batch=BATCH, constrained=1.0, refresh=1)
    start = time.process_time()
    train(SocialStgcnn(0), seen.windows, past, METHODS["gsm"], schedule, np.random.default_rng(0))
    step = (time.process_time() - start) / TIMED_STEPS

    rows: list[list[Cell]] = [[f"default, of which {reading:.1f} s to read the files", ours, 1.0]]
    for count in (PAPER_SAMPLES, len(seen.windows)):
        seconds = step * EPOCHS * math.ceil(count / BATCH)
        rows.append([f"the paper's recipe on {count} windows", seconds, seconds / ours])
    note = f"A step of the paper's recipe takes {step:.2f} s."
    title = "A new site with four past ones, divergence included"
    Table("trajectory_learning", title, ["Recipe", "CPU s", "Ratio"], rows, note).show()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
