"""One recording through the steering and trajectory predictors, as fast as they go."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.destinations import OutputKind, beginning_with, filling_folder, head
from driver_tl_ros.offline.states import silent
from driver_tl_ros.offline.traffic import TrafficReplay
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report import files
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.report.verdict import refusal
from driver_tl_ros.steering.predictor import SteeringPredictor

_SUMMARY_STARTS = (b'{\n  "verdict": {\n    "steering": ', b'{\n  "bag": ')  # now, and in 0.1.0
# Every file that a replay of one recording, or of several, may put in its folder.
OUTPUTS = {
    "steering.csv": beginning_with("replay's steering", files.STEERING_COLUMNS),
    "lane_changes.csv": beginning_with("replay's lane changes", files.LANE_CHANGE_COLUMNS),
    "futures.csv": beginning_with("replay's futures", "time,id,horizon,x,y"),
    files.SUMMARY: OutputKind("replay's summary", lambda p: head(p).startswith(_SUMMARY_STARTS)),
    files.REPORT: OutputKind("replay's report", lambda p: b"<title>driver_tl_ros: " in head(p)),
    "summary.csv": beginning_with("table of replays", "Bag,Minutes,"),
    "summary.md": OutputKind("table of replays", lambda p: b"\n| Bag | Minutes | " in head(p)),
}


def replay(bag: Path, out: Path | None, parameters: Parameters) -> dict[str, Any]:
    """Returns the summary, and writes the output folder if there is one."""
    with filling_folder(out, OUTPUTS) if out else tempfile.TemporaryDirectory() as folder:
        recorder = Recorder()
        steering = SteeringPredictor(parameters, on_event=recorder.add_event, batched=True)
        recording = Recording(bag, parameters)
        steering.describe_inputs(recording.assignment.names, recording.converter.steering_unit)
        traffic = TrafficReplay(parameters, recording)
        for _, sample in recording.samples():
            steering.update(sample, recorder.add)
            traffic.update(sample)
        steering.flush(recorder.add)
        unsaved = ""
        try:
            steering.close()
        except UserError as error:
            unsaved = str(error)

        status = steering.status()
        log = recorder.finish(status)
        if cause := refusal(log):
            raise UserError(f"{bag}: {cause}")
        if not len(log.time):
            raise silent(recording, status.clock_fault)
        facts, learner = traffic.finish(Path(folder)), status.learner
        findings = recording.converter.findings()
        notes = [*recording.notes, *traffic.notes, *learner.notes, *learner.problems]
        notes = [note for note in notes if note not in findings]
        name = bag.resolve().name
        summary = files.summarise(
            log, facts, parameters, name, recording.simulated, notes, findings
        )
        if out:
            files.write_summarised(Path(folder), log, summary)
    if unsaved:
        raise UserError(f"{unsaved}; the results are in {out}" if out else unsaved)
    return summary
