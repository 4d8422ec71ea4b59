"""One bag through the steering and trajectory predictors, as fast as they go."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.states import silent
from driver_tl_ros.offline.traffic import TrafficReplay
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report import files
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.predictor import SteeringPredictor


def replay(bag: Path, out: Path, parameters: Parameters) -> dict[str, Any]:
    """Writes the output folder, and returns its summary."""
    recorder = Recorder()
    steering = SteeringPredictor(parameters, on_event=recorder.add_event)
    objects = parameters.trajectory.enabled or steering.needs_objects
    recording = Recording(Bag(bag), parameters, [r for r in ROLES if objects or r != "objects"])
    out.mkdir(parents=True, exist_ok=True)
    steering.describe_inputs(recording.assignment.names, recording.converter.steering_unit)
    traffic = TrafficReplay(parameters, recording)
    for _, sample in recording.samples():
        steering.update(sample, recorder.add)
        traffic.update(sample)

    unsaved = ""
    try:
        steering.close()
    except UserError as error:
        unsaved = str(error)
    status = steering.status()
    log = recorder.finish(status)
    if log.withheld and log.suspect.all():
        raise UserError(f"{bag}: {log.withheld[-1].reason}")
    if not len(log.time):
        raise silent(recording, steering.aligner)
    facts = traffic.finish(out)
    notes = [*traffic.notes, status.clock_fault, *status.learner.notes, *status.learner.problems]
    notes = [*recording.notes, *filter(None, notes)]
    summary = files.write(
        out, log, facts, parameters, bag.resolve().name, recording.simulated, notes
    )
    if unsaved:
        raise UserError(f"{unsaved}; the results are in {out}")
    return summary
