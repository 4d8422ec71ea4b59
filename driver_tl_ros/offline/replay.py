"""One recording through the steering and trajectory predictors, as fast as they go."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import outputs_bag
from driver_tl_ros.offline.destinations import OutputKind, beginning_with, filling_folder, head
from driver_tl_ros.offline.results import ReplayResults
from driver_tl_ros.offline.states import silent
from driver_tl_ros.offline.traffic import TrafficReplay
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report import files
from driver_tl_ros.report.verdict import refusal
from driver_tl_ros.samples import Sample
from driver_tl_ros.steering.predictor import SteeringPredictor

READ_AHEAD = 2000  # samples
_SUMMARY_STARTS = (b'{\n  "verdict": {\n    "steering": ', b'{\n  "bag": ')  # now, and in 0.1.0
# Every file that a replay of one recording, or of several, may put in its folder.
OUTPUTS = {
    files.STEERING: beginning_with("replay's steering", files.STEERING_COLUMNS),
    "lane_changes.csv": beginning_with("replay's lane changes", files.LANE_CHANGE_COLUMNS),
    "intent.csv": beginning_with("replay's lane-change intent", files.INTENT_COLUMNS),
    "futures.csv": beginning_with("replay's futures", "time,id,horizon,x,y"),
    outputs_bag.FILE: outputs_bag.KIND,
    files.SUMMARY: OutputKind("replay's summary", lambda p: head(p).startswith(_SUMMARY_STARTS)),
    files.REPORT: OutputKind("replay's report", lambda p: b"<title>driver_tl_ros: " in head(p)),
    "summary.csv": beginning_with("table of replays", "Bag,Minutes,"),
    "summary.md": OutputKind("table of replays", lambda p: b"\n| Bag | Minutes | " in head(p)),
}


def replay(bag: Path, out: Path | None, parameters: Parameters) -> dict[str, Any]:
    """Returns the summary, and writes the output folder if there is one."""
    with filling_folder(out, OUTPUTS) if out else tempfile.TemporaryDirectory() as name:
        folder, recording = Path(name), Recording(bag, parameters)
        writing = outputs_bag.writing_outputs(folder, lambda: _world_frame(recording))
        with writing if out else nullcontext() as outputs:
            results = ReplayResults(outputs)
            steering = SteeringPredictor(parameters, on_event=results.add_event, batched=True)
            steering.describe_inputs(recording.assignment.names, recording.converter.steering_unit)
            traffic = TrafficReplay(parameters, recording)
            for sample in _read_ahead(recording):
                steering.update(sample, results.add)
                for futures in traffic.update(sample):
                    results.add_futures(futures)
            steering.flush(results.add)
        unsaved = ""
        try:
            steering.close()
        except UserError as error:
            unsaved = str(error)

        status = steering.status()
        log = results.recorder.finish(status, steering.learner.state.rows)
        if cause := refusal(log):
            raise UserError(f"{bag}: {cause}")
        if not len(log.time) and "steering" not in recording.assignment.left_out:
            raise silent(recording, status.clock_fault)
        facts, learner = traffic.finish(folder), status.learner
        if not (len(log.time) or results.scenes):
            causes = traffic.notes or ["no trajectory was predicted"]
            raise UserError("; ".join([f"{bag} has no steering", *causes]))
        findings = recording.converter.findings()
        notes = [*recording.notes, *traffic.notes, *learner.notes, *learner.problems]
        notes = [note for note in notes if note not in findings]
        summary = files.summarise(
            log, facts, parameters, bag.resolve().name, recording.simulated, notes, findings
        )
        if out:
            files.write_summarised(folder, log, summary, results.layers())
    if unsaved:
        raise UserError(f"{unsaved}; the results are in {out}" if out else unsaved)
    return summary


def _read_ahead(recording: Recording) -> Iterator[Sample]:
    """Reading and predicting in long turns is a tenth faster, as each stays in the cache."""
    samples = recording.samples()
    while block := [sample for _, sample in islice(samples, READ_AHEAD)]:
        yield from block


def _world_frame(recording: Recording) -> str:
    navigation = recording.converter.navigation
    return (navigation and navigation.world_frame) or "map"
