"""One recording through the steering and trajectory predictors, as fast as they go."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driver_tl_ros.adas.conflicts import ConflictMonitor
from driver_tl_ros.adas.traffic_messages import OF_CONFLICTS, OF_FUTURES
from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.offline import outputs_bag
from driver_tl_ros.offline.destinations import OutputKind, beginning_with, filling_folder, head
from driver_tl_ros.offline.outputs_bag import OutputsBag
from driver_tl_ros.offline.states import silent
from driver_tl_ros.offline.tracks.futures_file import COLUMNS, write_futures
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report import files, frames
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.report.traffic import traffic_facts
from driver_tl_ros.report.verdict import refusal
from driver_tl_ros.samples import Navigation, Sample, State, Steering
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.steering.car_path import CarPath
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import SteeringEvent, SteeringPrediction, WithheldTick

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.futures import Futures
    from driver_tl_ros.trajectory.predictor import TrajectoryPredictor

# Each step works through a block of the drive in turn, and so stays in the processor's cache.
BLOCK_STATES, BLOCK_SAMPLES = 100, 5000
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
            results = ReplayResults(outputs, parameters)
            steering = SteeringPredictor(parameters, on_event=results.add_event, batched=True)
            steering.describe_inputs(
                recording.assignment.names,
                recording.converter.steering_unit,
                recording.converter.speed_unit,
            )
            traffic = TrafficReplay(parameters, recording)
            extent = _predict(recording, steering, traffic, results)
        unsaved = ""
        try:
            steering.close()
        except UserError as error:
            unsaved = str(error)

        status = steering.status()
        log = results.recorder.finish(status, steering.learner.state.rows, extent)
        if cause := refusal(log):
            raise UserError(f"{bag}: {cause}")
        if not len(log.time) and "steering" not in recording.assignment.left_out:
            raise silent(recording, status.clock_fault)
        facts = traffic.finish(folder)
        if not (len(log.time) or results.scenes):
            causes = traffic.notes + traffic.faults or ["no trajectory was predicted"]
            raise UserError("; ".join([f"{bag} has no steering", *causes]))
        findings = recording.converter.findings()
        notes = [note for note in recording.notes + traffic.notes if note not in findings]
        losses = recording.losses + traffic.faults
        about = bag.resolve().name, recording.simulated, notes, findings
        summary = files.summarise(log, facts, parameters, *about, losses, recording.counts)
        if out:
            files.write_summarised(folder, log, summary, results.layers())
    if unsaved:
        raise UserError(f"{unsaved}; the results are in {out}" if out else unsaved)
    return summary


def _predict(
    recording: Recording,
    steering: SteeringPredictor,
    traffic: TrafficReplay,
    results: ReplayResults,
) -> tuple[float, float] | None:
    """Returns the first and the last stamp of steering and navigation."""
    first = None
    for samples, states in _blocks(recording, steering.aligner):
        if first is None:
            first = next((s.time for s in samples if isinstance(s, Steering | Navigation)), None)
        for state in states:
            steering.advance(state, results.add)
        results.end_block(traffic.update(samples))
    steering.flush(results.add)
    results.end_block([])
    return None if first is None else (first, steering.aligner.newest)


def _blocks(recording: Recording, aligner: Aligner) -> Iterator[tuple[list[Sample], list[State]]]:
    """The next samples, and the states of about the same time."""
    samples: list[Sample] = []
    states: list[State] = []
    for _, sample in recording.samples():
        samples.append(sample)
        if (made := aligner.add(sample)) or len(samples) >= BLOCK_SAMPLES:
            # Paths and futures are paired by stamp, so a block must not span a jump back in time.
            jumped = made and states and made[0].time <= states[-1].time
            if jumped or len(states) >= BLOCK_STATES or len(samples) >= BLOCK_SAMPLES:
                yield samples, states
                samples, states = [], []
            states += made
    yield samples, states


def _world_frame(recording: Recording) -> str:
    navigation = recording.converter.navigation
    return (navigation and navigation.world_frame) or "map"


class ReplayResults:
    """Takes results as they come. With no `outputs`, it keeps only what the summary needs."""

    def __init__(self, outputs: OutputsBag | None, parameters: Parameters) -> None:
        self.recorder = Recorder()
        self.scenes = 0  # that have futures
        self._outputs = outputs
        self._paths: list[CarPath] = []  # of this block
        self._monitor = ConflictMonitor(parameters)
        self._futures, self._conflicts = frames.futures_recorder(), frames.conflict_recorder()

    def add(self, prediction: SteeringPrediction) -> None:
        self.recorder.add(prediction)
        if self._outputs:
            self._outputs.add(prediction)
            self._paths.append(prediction.path)

    def add_event(self, event: SteeringEvent) -> None:
        self.recorder.add_event(event)
        if self._outputs and isinstance(event, WithheldTick):
            self._outputs.withhold(event.time)

    def end_block(self, scenes: list[Futures]) -> None:
        """Take a block's futures, and find their conflicts with the paths so far."""
        self.scenes += len(scenes)
        if not self._outputs:
            return
        for futures in scenes:
            self._futures.add(futures)
            self._outputs.publish(OF_FUTURES, futures, futures.time)
        predicted: list[CarPath | Futures] = [*self._paths, *scenes]
        self._paths.clear()
        for conflicts in self._monitor.update_many(predicted):
            self._conflicts.add(conflicts)
            self._outputs.publish(OF_CONFLICTS, conflicts, conflicts.time)

    def layers(self) -> dict[str, frames.Frames]:
        """What the bird's-eye view draws beside the steering log's own."""
        return {"futures": self._futures.finish(), "conflicts": self._conflicts.finish()}


class TrafficReplay:
    """Predicts a recording's objects. It does nothing if there are none, or it is turned off."""

    def __init__(self, parameters: Parameters, recording: Recording) -> None:
        self.notes: list[str] = []
        self.faults: list[str] = []  # of its inputs, after `finish`
        self._topics = recording.assignment.names
        self._predictor: TrajectoryPredictor | None = None
        if parameters.trajectory.enabled and "objects" in recording.assignment.chosen:
            from driver_tl_ros.trajectory import predictor  # 0.2 s that steering alone is spared

            try:
                self._predictor = predictor.TrajectoryPredictor(parameters)
                # The rows wait on disk until `finish`, since an hour of them takes 100 MB.
                self._file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
            except MissingPackageError as error:
                self.notes.append(f"trajectories: left out, because {error}")

    def update(self, samples: list[Sample]) -> list[Futures]:
        if self._predictor is None:
            return []
        made = self._predictor.update_many(samples)
        for futures in made:
            write_futures(futures, self._file)
        return made

    def finish(self, folder: Path) -> dict[str, Any] | None:
        """Write futures.csv into `folder`, and return the summary's `trajectory` entry."""
        if self._predictor is None:
            return None
        self._predictor.close()
        with self._file, (folder / "futures.csv").open("w", encoding="utf-8", newline="") as file:
            print(COLUMNS, file=file)
            self._file.seek(0)
            shutil.copyfileobj(self._file, file)
        self.faults += filter(None, [self._predictor.fault(self._topics)])
        return traffic_facts(self._predictor.status())
