"""What the nodes of a replay published, from the logs that they leave as they end."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from driver_tl_ros.report import files, terminal
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.system import topics
from driver_tl_ros.system.description import Run


class RunResults(NamedTuple):
    log: SteeringLog
    summary: dict[str, Any]
    layers: dict[str, Frames]  # for the report's bird's-eye view


def read_results(run: Run) -> RunResults | None:
    """None where there is nothing to score: on a car, or after an early Ctrl-C."""
    steering, traffic, futures = (
        run.session / name for name in (topics.STEERING_LOG, topics.TRAFFIC_LOG, topics.FUTURES_LOG)
    )
    log = SteeringLog.load(steering) if steering.exists() else None
    if not (log and len(log.time)):
        return None
    facts = json.loads(traffic.read_text()) if traffic.exists() else None
    summary = files.summarise(log, facts, run.parameters, run.bag, run.simulated)
    return RunResults(log, summary, {"futures": Frames.load(futures)} if futures.exists() else {})


def show_scores(run: Run) -> None:
    if results := read_results(run):
        terminal.show(results.summary)
