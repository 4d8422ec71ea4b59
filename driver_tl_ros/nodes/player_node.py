"""Publishes any bag as standard messages on the default topics, with /clock."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from rich.console import Console
from rich.progress import Progress
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header, Int32

from driver_tl_ros.errors import UserError
from driver_tl_ros.nodes.base import BaseNode, send, stamp
from driver_tl_ros.nodes.feed import FLOW_QOS, ON_CHANGE
from driver_tl_ros.nodes.inbox import BURST, message_class
from driver_tl_ros.recordings.bags.standard import ROLE_OF, TOPICS, encode
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Sample
from driver_tl_ros.system import topics
from driver_tl_ros.system.stop_signal import StopSignal

CLOCK_PERIOD = 0.02  # s of wall time
PATIENCE = 300.0  # s for the other nodes to start
# A starting Fast DDS node can miss a listener's announcement, and the next one comes 3 s later.
DISCOVERY = 3.1  # s
LONGEST_PAUSE = 10.0  # s of the bag; a longer silence is cut to this
PROGRESS_STEP = 10  # % between log lines, where there is no terminal to draw a bar on
# What is under way must fit a socket's buffer, of which Linux grants some 400 kB.
BLOCK_BYTES = 48_000  # between two sequence numbers
BLOCKS_AHEAD = 4
PACKET_BYTES = 1500  # that the kernel books for a message besides its content
TIMEOUT = 15.0  # s until a silent node counts as dead; a respawned one acknowledges sooner
REPEAT = 0.05  # s before a sequence number is sent again


class FlowControl:
    """Paces a fast replay by sequence numbers that the nodes acknowledge. `stop` ends any wait."""

    def __init__(self, player: BaseNode, stop: StopSignal) -> None:
        self._inbox, self._stop = player.inbox, stop
        self._publisher = player.create_publisher(Int32, topics.SEQUENCE, FLOW_QOS)
        player.create_subscription(
            Header, topics.ACKNOWLEDGED, self._inbox.callback(self._note), FLOW_QOS
        )
        self._acknowledged: dict[str, int] = {}  # the last number, by node
        self._number = self._block_bytes = 0

    def sent(self, size: int) -> None:
        """After each message. Returns once there is room for the next."""
        self._block_bytes += size + PACKET_BYTES
        if self._block_bytes > BLOCK_BYTES:
            self.wait(BLOCKS_AHEAD)

    def wait(self, blocks_ahead: int = 0) -> None:
        """Send the next number, and wait until no node is more than so many behind."""
        self._number, self._block_bytes = self._number + 1, 0
        self._publisher.publish(Int32(data=self._number))
        self._inbox.deliver(wait=False)
        started = repeated = time.monotonic()
        due = self._number - blocks_ahead
        while min(self._acknowledged.values(), default=due) < due and not self._stop.received:
            self._inbox.deliver(wait=True)
            now = time.monotonic()
            if now - started > TIMEOUT:
                self._acknowledged = {n: at for n, at in self._acknowledged.items() if at >= due}
            elif now - repeated >= REPEAT:
                repeated = now
                self._publisher.publish(Int32(data=self._number))

    def _note(self, acknowledgement: Header) -> None:
        self._acknowledged[acknowledgement.frame_id] = acknowledgement.stamp.sec


class PlayerNode(BaseNode):
    def __init__(self, options: Namespace) -> None:
        super().__init__("player", options)
        self._recording = Recording(options.bag, self.settings)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 10)
        self._outputs = {
            kind: self.create_publisher(message_class(msgtype, topic), topic, _qos(ROLE_OF[kind]))
            for kind, (topic, msgtype) in TOPICS.items()
        }

    def run(self, stop: StopSignal) -> None:
        flow = FlowControl(self, stop)
        notes = self._recording.notes
        for note in notes:
            self.get_logger().info(note)
        deadline = time.monotonic() + PATIENCE
        while not stop.wait(0.1) and (absent := self._absent()):
            if time.monotonic() > deadline:
                raise UserError(f"{', '.join(absent)} did not start within {PATIENCE:.0f} s")
        stop.wait(DISCOVERY)
        flow.wait()
        self._play(stop, flow)
        flow.wait()
        for note in self._recording.notes:
            if note not in notes:
                self.get_logger().warning(note)

    def _absent(self) -> list[str]:
        up = {each.node_name for each in self.get_publishers_info_by_topic(topics.DIAGNOSTICS)}
        matched = all(map(self._matched, self._outputs.values()))
        return [name for name in self.options.wait_for if name not in up or not matched]

    def _matched(self, publisher: Any) -> bool:
        readers = self.get_subscriptions_info_by_topic(publisher.topic)
        ours = sum(reader.node_namespace == self.get_namespace() for reader in readers)
        return bool(publisher.get_subscription_count() >= ours)

    def _play(self, stop: StopSignal, flow: FlowControl) -> None:
        started, ticked = time.monotonic(), 0.0
        # A fast replay sends in small bursts, which spares every process most of its waking.
        shortest = min(1e-3 * self.options.rate, 0.01)
        played, previous = 0.0, self._recording.start
        for received, sample in self._with_progress():
            played += min(max(received - previous, 0.0), LONGEST_PAUSE)
            previous = received
            early = started + played / self.options.rate - time.monotonic()
            if stop.wait(early) if early > shortest else stop.received:
                return
            if time.monotonic() - ticked > CLOCK_PERIOD:
                ticked = time.monotonic()
                send(self._clock_publisher, Clock(clock=stamp(received)))
            message = encode(sample)
            send(self._outputs[type(sample)], message)
            if self.options.rate > 1:  # up to real time it is the car, which waits for nobody
                flow.sent(len(message))

    def _with_progress(self) -> Iterator[tuple[float, Sample]]:
        recording, console = self._recording, Console(stderr=True)
        length, shown = max(recording.end - recording.start, 1e-3), 0
        with Progress(
            console=console, disable=not console.is_terminal, refresh_per_second=4
        ) as bar:
            task = bar.add_task(f"Playing {length:.0f} s at {self.options.rate:g}x", total=100)
            for received, sample in recording.samples():
                yield received, sample
                percent = int(100 * (received - recording.start) / length)
                if percent > shown:
                    shown = percent
                    bar.update(task, completed=percent)
                    if bar.disable and percent % PROGRESS_STEP == 0:
                        self.get_logger().info(f"{percent} % of {length:.0f} s played")


def _qos(role: str) -> QoSProfile:
    """What is sent only on change is latched, for a node that is respawned."""
    if role in ON_CHANGE:
        return QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=BURST)


NODE = PlayerNode
