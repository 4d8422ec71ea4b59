"""A stand-in for the car: starts the real nodes, feeds them, and listens. The tests use it too."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any

import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from driver_tl_ros.nodes.subscriptions import message_class
from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.samples import Sample
from driver_tl_ros.system import topics

DOMAIN = 61
PATIENCE = 60.0  # s
LEARNING = "steering learning"
WORKER = "driver_tl_ros.learning.process_worker"


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


class Rig(ExitStack):
    def __init__(self, domain: int = DOMAIN) -> None:
        super().__init__()
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self.environment = {**os.environ, "ROS_DOMAIN_ID": str(domain)}
        context = rclpy.Context()
        rclpy.init(args=[], context=context, domain_id=domain)
        self.callback(context.try_shutdown)
        self.node = rclpy.create_node("rig", context=context)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._log = self.enter_context(tempfile.NamedTemporaryFile("a+"))  # noqa: SIM115
        self._publishers: dict[str, Any] = {}
        self.heard: dict[str, list[Any]] = defaultdict(list)
        self.statuses: dict[str, Any] = {}
        self.listen(topics.NEXT, JointState)
        self.node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._note, 100)

    @property
    def output(self) -> str:
        """All that the processes have printed."""
        self._log.seek(0)
        return self._log.read()

    @property
    def predicted_until(self) -> float:
        heard = self.heard[topics.NEXT]
        return seconds(heard[-1].header.stamp) if heard else 0.0

    def next_angles(self) -> dict[int, float]:
        """Each next angle heard, by the tick that it was predicted from."""
        heard = self.heard[topics.NEXT]
        return {round(seconds(each.header.stamp) * 10) - 1: each.position[0] for each in heard}

    def start(self, *command: str) -> psutil.Popen:
        process = psutil.Popen(
            command,
            env=self.environment,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.callback(_end, process)
        return process

    def command(self, *arguments: str) -> psutil.Popen:
        return self.start(sys.executable, "-m", "driver_tl_ros", *arguments)

    def start_node(self, name: str, *parameters: str) -> psutil.Popen:
        self.statuses.clear()
        overrides = [word for parameter in parameters for word in ("-p", parameter)]
        return self.start(
            sys.executable, "-m", "driver_tl_ros.nodes", name, "--ros-args", *overrides
        )

    def listen(self, topic: str, kind: Any) -> list[Any]:
        self.node.create_subscription(kind, topic, self.heard[topic].append, 2000)
        return self.heard[topic]

    def publisher(self, topic: str, msgtype: str, reliable: bool = True) -> Any:
        if topic not in self._publishers:
            policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=1000, reliability=policy)
            self._publishers[topic] = self.node.create_publisher(
                message_class(msgtype, topic), topic, qos
            )
        return self._publishers[topic]

    def withdraw(self, topic: str) -> None:
        self.node.destroy_publisher(self._publishers.pop(topic))

    def connect(self, *kinds: type, readers: int = 1) -> None:
        """Wait until the nodes listen to these kinds of sample, and have been heard from."""
        publishers = [self.publisher(*TOPICS[kind]) for kind in kinds]
        self.wait(
            lambda: (
                self.statuses
                and all(each.get_subscription_count() >= readers for each in publishers)
            )
        )
        self.spin(0.3)

    def send(self, sample: Sample) -> None:
        self.publisher(*TOPICS[type(sample)]).publish(encode(sample))

    def drive(self, samples: Iterable[Sample], patience: float = 0.5) -> None:
        """As fast as the steering node answers, each tick waiting up to `patience` seconds."""
        tick = None
        for sample in samples:
            self.send(sample)
            due = int((sample.time - 0.06) * 10)  # by now both streams have passed this tick
            if tick is not None and due != tick:
                deadline = time.monotonic() + patience
                self._executor.spin_once(0)
                while self.predicted_until < due / 10 + 0.05 and time.monotonic() < deadline:
                    self._executor.spin_once(0.005)
            tick = due

    def spin(self, duration: float) -> None:
        deadline = time.monotonic() + duration
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def wait(self, condition: Callable[[], Any], patience: float = PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline:
                said = {name: status.message for name, status in self.statuses.items()}
                raise TimeoutError(f"{said}\n{self.output}")
            self._executor.spin_once(0.02)

    def says(self, name: str, text: str) -> bool:
        return name in self.statuses and text in self.statuses[name].message

    def value(self, name: str, key: str) -> str:
        pairs = self.statuses[name].values if name in self.statuses else ()
        return next((pair.value for pair in pairs if pair.key == key), "")

    def call(self, service: str, kind: Any, **fields: Any) -> Any:
        client: Any = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        self.spin(0.1)  # the reply's path is matched a moment after the request's
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done)
        self.node.destroy_client(client)
        return future.result()

    def _note(self, message: DiagnosticArray) -> None:
        self.statuses |= {each.name.removeprefix("driver_tl: "): each for each in message.status}


def named(parent: psutil.Process, word: str) -> list[psutil.Process]:
    """The living descendants that have `word` as their module or their node's name."""
    found = []
    for child in parent.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * (word in child.cmdline()[2:4])
    return found


def alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _end(process: psutil.Popen) -> None:
    if process.poll() is None:
        family = [process, *process.children(recursive=True)]
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        for survivor in psutil.wait_procs(family, 10)[1]:
            survivor.kill()
