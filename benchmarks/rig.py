"""A stand-in for the car: starts the real nodes, feeds them, and listens. The tests use it too."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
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

# Each pytest-xdist worker has a domain of its own.
DOMAIN = 30 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 50
PATIENCE = 300.0  # s; it runs out only when something is wrong
TOMORROW = round(time.time()) + 86_400 - 1_700_000_000  # s after the demo drive
LEARNING = "steering learning"
WORKER = "driver_tl_ros.learning.process_worker"


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def as_live(samples: Iterable[Sample], shift: float = TOMORROW) -> Iterator[Sample]:
    """The demo drive with stamps that are not old, so that the nodes take it for the car's."""
    return (each._replace(time=each.time + shift) for each in samples)


class Rig(ExitStack):
    def __init__(self, domain: int = DOMAIN) -> None:
        super().__init__()
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self.domain = domain
        self._processes: list[psutil.Popen] = []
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
        self._reports = 0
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
        self._processes.append(process)
        return process

    def command(self, *arguments: str) -> psutil.Popen:
        return self.start(sys.executable, "-m", "driver_tl_ros", *arguments)

    def replay(self, *arguments: str) -> psutil.Popen:
        """A command that plays a bag, where this rig hears it."""
        return self.command(*arguments, "--domain", str(self.domain))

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

    def drive(self, samples: Iterable[Sample], patience: float = 0.02) -> None:
        """As fast as the steering node answers.

        A tick is given up once `patience` seconds have passed and the nodes have nothing to do.
        """
        tick = None
        for sample in samples:
            self.send(sample)
            due = int((sample.time - 0.06) * 10)  # by now both streams have passed this tick
            if tick is not None and due != tick:
                deadline = time.monotonic() + patience
                self._executor.spin_once(0)
                while self.predicted_until < due / 10 + 0.05:
                    if time.monotonic() > deadline and self._idle(workers=False):
                        break
                    self._executor.spin_once(0.005)
            tick = due

    def settle(self, pause: float = 0.05) -> None:
        """Wait until the nodes have done all that they can, and take what they have published."""
        self.wait(lambda: self._idle(workers=True))
        self.spin(pause)
        empty = 0
        while empty < 2:  # the executor also returns empty-handed between two rounds
            before = self._taken()
            self._executor.spin_once(0)
            empty = empty + 1 if self._taken() == before else 0

    def _taken(self) -> int:
        return self._reports + sum(map(len, self.heard.values()))

    def _idle(self, workers: bool) -> bool:
        """A thread that only waits for a core counts as running, so load changes nothing."""
        living = [each for each in self._processes if each.poll() is None]
        try:
            family = living + [child for each in living for child in each.children(recursive=True)]
            watched = [each for each in family if workers or WORKER not in each.cmdline()]
            threads = [
                path for each in watched for path in Path(f"/proc/{each.pid}/task").iterdir()
            ]
            # Twice over, since work may pass to a thread that has just been looked at.
            stats = ((path / "stat").read_text() for path in threads * 2)
            return not any(stat.rpartition(") ")[2][0] in "RD" for stat in stats)
        except (psutil.Error, OSError):  # one has just ended
            return False

    def spin(self, duration: float) -> None:
        deadline = time.monotonic() + duration
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def wait(self, condition: Callable[[], Any], patience: float = PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline or "Traceback" in self.output:
                messages = {name: status.message for name, status in self.statuses.items()}
                raise TimeoutError(f"{messages}\n{self.output}")
            self._executor.spin_once(0.02)

    def reports(self, name: str, text: str) -> bool:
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
        self._reports += 1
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
