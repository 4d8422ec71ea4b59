"""A stand-in for the car: starts the real nodes, feeds them, and listens. The tests use it too."""

from __future__ import annotations

import os
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from driver_tl_ros.nodes.inbox import message_class
from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.samples import Sample
from driver_tl_ros.system import topics

# Each pytest-xdist worker has a domain of its own.
DOMAIN = 30 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 50
PATIENCE = 300.0  # s; it runs out only when something is wrong
TOMORROW = round(time.time()) + 86_400 - 1_700_000_000  # s after the demo drive
LEARNING = "steering learning"
WORKER = "driver_tl_ros.learning.process_worker"
STEERING, TRAJECTORY = f"{topics.NAMESPACE}/steering", f"{topics.NAMESPACE}/trajectory"
# Every Python process that the rig starts runs this first, and so reads its uptime from a file.
SITECUSTOMIZE = """import os, struct, time
file, real = os.open(os.path.dirname(__file__) + "/uptime", os.O_RDONLY), time.clock_gettime
time.clock_gettime = lambda clock: (
    struct.unpack("d", os.pread(file, 8, 0))[0] if clock == time.CLOCK_BOOTTIME else real(clock)
)
"""


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def as_live(samples: Iterable[Sample], shift: float = TOMORROW) -> Iterator[Sample]:
    """The demo drive with stamps that are not old, so that the nodes take it for the car's."""
    return (each._replace(time=each.time + shift) for each in samples)


class Rig(ExitStack):
    """The clock by which the nodes judge ages stands still but for `pass_time`.

    So no input is late or silent merely because the machine is busy, unless `real_clock` is set.
    """

    def __init__(self, domain: int = DOMAIN, real_clock: bool = False) -> None:
        super().__init__()
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self.domain = domain
        self._processes: list[psutil.Popen] = []
        self.environment = {**os.environ, "ROS_DOMAIN_ID": str(domain)}
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))  # on PYTHONPATH
        paths = [str(self.folder), os.environ.get("PYTHONPATH")]
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        (self.folder / "sitecustomize.py").write_text("" if real_clock else SITECUSTOMIZE)
        self.uptime = 0.0
        (self.folder / "uptime").write_bytes(struct.pack("d", self.uptime))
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
        self._dead: set[bytes] = set()  # subscriptions that the graph may still list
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

    def kill(self, process: psutil.Process, node: str = STEERING) -> None:
        """Kill a node, and forget what it has reported."""
        self._dead |= {
            gid
            for topic, _ in self.node.get_topic_names_and_types()
            for gid in self._readers(topic, node)
        }
        process.kill()
        self.wait(lambda: not alive(process))
        self.settle()
        self.statuses.clear()

    def pass_time(self, duration: float) -> None:
        """Move the nodes' clock on, once they have taken all that was sent."""
        self.settle()
        self.uptime += duration
        with (self.folder / "uptime").open("r+b") as file:
            file.write(struct.pack("d", self.uptime))

    def connect(self, *inputs: Any, node: str = STEERING) -> None:
        """Wait until `node` hears these publishers or kinds of sample, and is heard in turn."""
        names = [
            (self.publisher(*TOPICS[each]) if isinstance(each, type) else each).topic_name
            for each in inputs
        ]
        self.wait(lambda: all(self._readers(name, node) - self._dead for name in names))
        self.introduce(node)
        self.await_report("trajectories" if node == TRAJECTORY else "")

    def await_report(self, name: str = "") -> None:
        """Wait for diagnostics that are newer than all that was sent."""
        self.settle()
        self.statuses.clear()
        self.wait(lambda: name in self.statuses if name else self.statuses)

    def await_exit(self, process: psutil.Popen) -> None:
        """Listen until the process ends, and take all that it published."""
        self.wait(lambda: process.poll() is not None, 4 * PATIENCE)  # it may play a whole drive
        self.settle()

    def _readers(self, topic: str, node: str) -> set[bytes]:
        return {
            bytes(each.endpoint_gid)
            for each in self.node.get_subscriptions_info_by_topic(topic)
            if f"{each.node_namespace}/{each.node_name}" == node
        }

    def introduce(self, node: str) -> None:
        """Wait until `node` has discovered all of the rig's publishers, subscriptions and clients.

        DDS announces them in order, so an answer to a new client proves it for all the earlier.
        """
        client: Any = self.node.create_client(ListParameters, f"{node}/list_parameters")
        answers, asked_at = [], 0.0

        def answered() -> bool:
            nonlocal asked_at
            if client.service_is_ready() and time.monotonic() - asked_at > 1:  # one may be lost
                asked_at = time.monotonic()
                answers.append(client.call_async(ListParameters.Request()))
            return any(each.done() for each in answers)

        self.wait(answered)
        self.callback(self.node.destroy_client, client)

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

    def settle(self, workers: bool = False) -> None:
        """Wait until the nodes have done all that they can, and take what they have published."""
        self.wait(lambda: self._idle(workers))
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
            # The rig's own DDS threads carry the messages too.
            own = str(threading.get_native_id())
            threads += [path for path in Path("/proc/self/task").iterdir() if path.name != own]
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
            self._executor.spin_once(0.01)

    def reports(self, name: str, text: str) -> bool:
        return name in self.statuses and text in self.statuses[name].message

    def value(self, name: str, key: str) -> str:
        pairs = self.statuses[name].values if name in self.statuses else ()
        return next((pair.value for pair in pairs if pair.key == key), "")

    def call(self, service: str, kind: Any, **fields: Any) -> Any:
        client: Any = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        self.introduce(service.rpartition("/")[0])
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
    with suppress(ProcessLookupError):  # an orphan would publish into the next test
        os.killpg(process.pid, signal.SIGKILL)
