"""One bag through the steering and trajectory cores, as fast as they go."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.offline.states import silent
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report import files
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.report.traffic import traffic_facts
from driver_tl_ros.signals.alignment.scenes import SceneBuilder
from driver_tl_ros.signals.checks.plausibility import Verdict
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPipeline

UPDATE_DELAY = 10.0  # s of data time before new trajectory weights take effect


def replay(bag: Path, out: Path, parameters: Parameters) -> dict[str, Any]:
    """Writes the output folder, and returns its summary."""
    drivers = Drivers(parameters, InlineWorker(REFIT_DELAY), in_car=False)
    objects = parameters.trajectory.enabled or drivers.needs_objects
    recording = Recording(Bag(bag), parameters, [r for r in ROLES if objects or r != "objects"])
    out.mkdir(parents=True, exist_ok=True)
    recorder, scenes, notes = Recorder(), SceneBuilder(), []
    pipeline = SteeringPipeline(parameters, drivers, recorder.add, recorder.lane_changes.append)
    pipeline.expect_unit(recording.converter.steering_unit)
    forecaster = None
    if parameters.trajectory.enabled and "objects" in recording.assignment.chosen:
        from driver_tl_ros.trajectory.predictor import Forecaster

        try:
            forecaster = Forecaster(parameters.trajectory, InlineWorker(UPDATE_DELAY), None)
        except MissingPackageError as error:
            notes.append(f"trajectories: left out, because {error}")

    for _, sample in recording.samples():
        pipeline.add(sample)
        if pipeline.check.verdict is Verdict.WRONG:
            raise UserError(f"{bag}: {pipeline.check.message}")
        if forecaster:
            for scene in scenes.add(sample):
                forecaster.observe(scene)

    unsaved = pipeline.close()
    log = recorder.finish(pipeline)
    if not len(log.time):
        raise silent(recording, pipeline.aligner)
    topics = recording.assignment.names
    notes += filter(
        None, [pipeline.fault(topics), scenes.fault(topics), *drivers.notes, *drivers.problems]
    )
    traffic = traffic_facts(forecaster.status()) if forecaster else None
    name = bag.resolve().name
    summary = files.write(
        out, log, traffic, parameters, name, recording.simulated, recording.notes + notes
    )
    if unsaved:
        raise UserError(f"{unsaved}; the results are in {out}")
    return summary
