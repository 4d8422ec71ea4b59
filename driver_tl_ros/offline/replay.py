"""One bag through the steering and trajectory cores, as fast as they go."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.offline.states import silent
from driver_tl_ros.offline.traffic import TrafficReplay
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report import files
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.signals.checks.plausibility import Verdict
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPipeline


def replay(bag: Path, out: Path, parameters: Parameters) -> dict[str, Any]:
    """Writes the output folder, and returns its summary."""
    drivers = Drivers(parameters, InlineWorker(REFIT_DELAY), in_car=False)
    objects = parameters.trajectory.enabled or drivers.needs_objects
    recording = Recording(Bag(bag), parameters, [r for r in ROLES if objects or r != "objects"])
    out.mkdir(parents=True, exist_ok=True)
    recorder, traffic = Recorder(), TrafficReplay(parameters, recording)
    pipeline = SteeringPipeline(parameters, drivers, recorder.add, recorder.lane_changes.append)
    pipeline.expect_unit(recording.converter.steering_unit)

    for _, sample in recording.samples():
        pipeline.add(sample)
        if pipeline.check.verdict is Verdict.WRONG:
            raise UserError(f"{bag}: {pipeline.check.message}")
        traffic.update(sample)

    unsaved = pipeline.close()
    log = recorder.finish(pipeline)
    if not len(log.time):
        raise silent(recording, pipeline.aligner)
    topics = recording.assignment.names
    facts = traffic.finish(out)
    notes = [*traffic.notes, pipeline.fault(topics), *drivers.notes, *drivers.problems]
    notes = list(filter(None, notes))
    name = bag.resolve().name
    summary = files.write(
        out, log, facts, parameters, name, recording.simulated, recording.notes + notes
    )
    if unsaved:
        raise UserError(f"{unsaved}; the results are in {out}")
    return summary
