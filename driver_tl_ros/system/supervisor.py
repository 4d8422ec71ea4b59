"""Runs a description's processes where `ros2 launch` is absent, and reads a replay's results."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from typing import Any, NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.process_worker import end_with_parent
from driver_tl_ros.report import files
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.system import topics
from driver_tl_ros.system.description import RESPAWN_DELAY, Process, Run
from driver_tl_ros.system.stop_signal import StopSignal

GRACE = 20.0  # s for a node to finish its backlog and save


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise UserError(
            'the nodes need ROS 2: source it, or install the extra "driver_tl_ros[standalone]". '
            "`driver-tl replay` needs none"
        )


def supervise(run: Run) -> int:
    """Until the run ends by itself or by Ctrl-C. Returns the exit code."""
    stop = StopSignal(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    running = {process.name: _start(process, run) for process in run.processes}
    try:
        return _watch(run, running, stop)
    finally:
        for child in running.values():
            child.terminate()
        deadline = time.monotonic() + GRACE
        for child in running.values():
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


def _watch(run: Run, running: dict[str, subprocess.Popen[bytes]], stop: StopSignal) -> int:
    while not stop.wait(0.1):
        for process in run.processes:
            code = running[process.name].poll()
            if code is not None and process.ends_run:
                return int(code != 0)
            if code is not None:
                run.check_exit(process, code)
            if code is not None and process.respawn and not stop.wait(RESPAWN_DELAY):
                print(
                    f"{process.name} ended with code {code}, and is started again", file=sys.stderr
                )
                running[process.name] = _start(process, run)
    return 0


def _start(process: Process, run: Run) -> subprocess.Popen[bytes]:
    ros = ["--ros-args", "-r", f"__ns:={run.namespace}"]
    ros += ["--params-file", str(run.parameter_file)] * (process.name != "rviz")
    return subprocess.Popen([*process.command, *ros], env=run.environment, preexec_fn=_detach)


def _detach() -> None:
    """In the child: leave Ctrl-C to the supervisor, and do not outlive it."""
    os.setpgrp()
    end_with_parent(signal.SIGTERM)


class RunResults(NamedTuple):
    """What the nodes of a replay published, from the logs that they leave as they end."""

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
        files.show(results.summary)
