"""From the input that completes a state to the published angle, beside a node that only echoes.

Run `python -m benchmarks.latency [SECONDS]`. Inputs come at 100 Hz in real time, after a minute of
fast driving that lets the driver be learnt. A time runs from just before the input is published to
the moment that the answer is written to DDS, by the answer's source timestamp.

A second table says whether both nodes keep up when the demo is played at ten times real time.
"""

from __future__ import annotations

import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState, PointCloud2

from benchmarks.laps import at_100_hz, demo_samples
from benchmarks.rig import Rig, as_live, named, seconds
from driver_tl_ros.adas.messages import OF_PREDICTION, VALID
from driver_tl_ros.adas.traffic_messages import OF_CONFLICTS, OF_FUTURES
from driver_tl_ros.nodes.base import stamp
from driver_tl_ros.nodes.inbox import message_class
from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.system import topics

WARM_UP = 60  # s of the drive
CAN_FRAMES = 40  # in each hundredth of a second
DBC = 'VERSION ""\nBU_: EPS\nBO_ 37 STEER: 8 EPS\n SG_ ANGLE : 0|32@1- (0.001,0) [0|0] "deg" EPS\n'
PACED = ("steering", "trajectory", "overlay", "player")
UNREAD = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
REFITTING = "from benchmarks.latency import refit_forever; refit_forever()"


def refit_forever() -> None:
    """What the steering worker does, without a pause, at its priority."""
    from driver_tl_ros.steering import source

    os.nice(10)
    model = source.load()
    while True:
        model.weighting(model.rows[:2000], model.fit.coefficients)()


def traffic(now: float, count: int) -> Objects:
    ranks = np.arange(count)
    places = np.column_stack(
        [8.0 * (ranks // 5) - 40 + 3 * np.sin(now / 3 + ranks), 3.5 * (ranks % 5) - 5]
    )
    return Objects(
        now, False, tuple(range(count)), places, np.zeros(count), np.full((count, 2), 2.0)
    )


def can_frames(sample: Steering) -> list[bytes]:
    """The steering frame comes last, behind all the others of its hundredth of a second."""
    frame = message_class("can_msgs/msg/Frame", "")(dlc=8)
    frame.header.stamp = stamp(sample.time)
    frame.data = np.array([round(math.degrees(sample.angle) * 1e3), 0], "<i4").view(np.uint8)
    frames = []
    for frame.id in [*range(100, 99 + CAN_FRAMES), 37]:
        frames.append(serialize_message(frame))
    return frames


def answers(
    rig: Rig, topic: str, kind: Any, lead: float
) -> Callable[[dict[int, int]], list[float]]:
    """A function that gives the milliseconds to each answer, from the times of sending by tick."""
    written: dict[int, int] = {}

    def note(data: bytes, info: Any) -> None:
        key = round((seconds(deserialize_message(data, kind).header.stamp) - lead) * 100)
        written[key] = info["source_timestamp"]

    subscription = rig.node.create_subscription(kind, topic, note, 40_000, raw=True)

    def collect(sent: dict[int, int]) -> list[float]:
        count = -1
        while count < (count := len(written)):
            rig.spin(0.5)
        rig.node.destroy_subscription(subscription)
        return [(written[key] - when) / 1e6 for key, when in sent.items() if key in written]

    return collect


def listen_to_all(rig: Rig) -> None:
    """The nodes skip an output that nobody listens to."""
    for output in (*OF_PREDICTION, VALID, *OF_FUTURES, *OF_CONFLICTS):
        kind = message_class(output.type, output.topic)
        rig.node.create_subscription(kind, output.topic, lambda _: None, UNREAD, raw=True)


def pace(rate: int = 10) -> Table:
    """The player waits for the slower node, so the run's own pace shows whether both keep up."""
    with Rig() as rig:
        listen_to_all(rig)
        run = rig.replay("run", "--bag", "demo", "--rate", str(rate), "--no-rviz")
        rig.wait(lambda: rig.predicted_until)
        processes = [named(run, name)[0] for name in PACED]

        def reading() -> Any:
            used = [sum(each.cpu_times()[:2]) for each in processes]
            return np.array([rig.predicted_until, time.monotonic(), *used])

        first = reading()
        while rig.predicted_until < demo_samples()[-1].time - 30:
            rig.spin(0.5)
        driven, took, *used = (reading() - first).tolist()
    rows: list[list[Any]] = [[rate, driven / took, *(1e3 * each / driven for each in used)]]
    title = "Times real time, and each process's CPU ms for a second of driving"
    return Table("pace", title, ["Asked", "Reached", *PACED], rows)


def measure(
    duration: int, echo: bool = False, vehicles: int = 0, can: bool = False
) -> list[list[Any]]:
    with Rig() as rig, tempfile.TemporaryDirectory() as folder:
        rig.environment["XDG_STATE_HOME"] = folder
        Path(folder, "car.dbc").write_text(DBC)
        options = [
            "-p",
            f"steering.dbc:={folder}/car.dbc",
            "-p",
            "steering.signals:=STEER.ANGLE",
        ] * can
        options += ["--no-rviz"] + ["--no-trajectory"] * (not vehicles)
        run = (
            rig.start(sys.executable, "-m", "benchmarks.echo_node")
            if echo
            else rig.command("run", *options)
        )
        wheel = (
            rig.publisher("/from_can_bus", "can_msgs/msg/Frame")
            if can
            else rig.publisher(*TOPICS[Steering])
        )
        pose, objects = rig.publisher(*TOPICS[Navigation]), rig.publisher(*TOPICS[Objects])
        rig.wait(wheel.get_subscription_count)
        steering = answers(rig, topics.NEXT, JointState, 0.0 if echo else 0.1)
        futures = answers(rig, topics.TRAJECTORIES, PointCloud2, 0.0)
        listen_to_all(rig)
        rig.spin(4)  # for discovery
        rig.settle()

        ticks: dict[int, int] = {}
        scenes: dict[int, int] = {}
        due = time.monotonic()
        for index, pair in enumerate(at_100_hz(WARM_UP + duration)):
            navigation, angle = cast(tuple[Navigation, Steering], tuple(as_live(pair)))
            timed, key = index >= 100 * WARM_UP, round(angle.time * 100)
            frames = can_frames(angle)[-1 if not timed else 0 :] if can else [encode(angle)]
            # Perception runs 50 ms behind, so its message is what completes a scene.
            scene = (
                encode(traffic(angle.time - 0.05, vehicles)) if vehicles and key % 10 == 5 else None
            )
            messages: list[tuple[Any, bytes, dict[int, int]]] = [(pose, encode(navigation), {})]
            messages += [(objects, scene, scenes)] if scene else []
            messages += [(wheel, frame, ticks) for frame in frames]
            if not timed and key % 10 == 0:  # so that the warm-up leaves no backlog
                rig.settle()
            if index == 100 * WARM_UP:
                rig.settle()
                rig.start(sys.executable, "-c", REFITTING)
                due = time.monotonic() + 3  # for that to start
            for publisher, data, sent in messages:
                due += 0.01 * timed / len(messages)
                time.sleep(max(due - time.monotonic(), 0))
                if timed and key % 5 == 0:
                    sent[key - 5 * (sent is scenes)] = time.time_ns()
                publisher.publish(data)
        time.sleep(0.5)
        ticks = {key: when for key, when in ticks.items() if key % 10 == 0}
        memory = max(each.memory_info().rss for each in named(run, "steering") or [run]) / 1e6
        rows = [[*_spread(steering(ticks), ticks), memory]]
        return [*rows, [*_spread(futures(scenes), scenes), ""]] if vehicles else rows


def _spread(delays: list[float], sent: dict[int, int]) -> list[Any]:
    return [f"{len(delays)} of {len(sent)}", *np.percentile(delays, [50, 99]).tolist()]


def main(duration: int = 60) -> None:
    cases: list[tuple[list[str], dict[str, Any]]] = [
        (["Echo node"], {"echo": True}),
        (["Steering"], {}),
    ]
    cases += [
        ([f"Steering, beside {n} vehicles", f"Futures of {n} vehicles"], {"vehicles": n})
        for n in (7, 50)
    ]
    if find_spec("can_msgs"):
        cases.append(([f"Steering from {100 * CAN_FRAMES} CAN frames a second"], {"can": True}))
    rows: list[list[Any]] = [
        [name, *row]
        for names, case in cases
        for name, row in zip(names, measure(duration, **case), strict=True)
    ]
    columns = ["", "Answered", "Median, ms", "p99, ms", "Memory, MB"]
    columns += ["Median / echo's", "p99 / echo's"]
    rows = [[*row, row[2] / rows[0][2], row[3] / rows[0][3]] for row in rows]
    Table("latency", "Latency with a refit running all the time", columns, rows).show()
    pace().show()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
