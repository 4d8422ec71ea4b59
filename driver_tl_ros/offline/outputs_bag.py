"""outputs.mcap: what the nodes would have published, as one rosbag2 file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from rosbags import interfaces
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from driver_tl_ros.adas import messages, topics
from driver_tl_ros.adas.templates import Output, Resolution, stamp_fields
from driver_tl_ros.offline.destinations import OutputKind
from driver_tl_ros.recordings.bags.standard import STORE
from driver_tl_ros.steering.results import SteeringPrediction

FILE = "outputs.mcap"
BLOCK = 400  # results that are encoded in one go, as arrays
# Digits far below a prediction's own error would take up most of the file. Powers of two leave
# zero bytes, which compress.
RESOLUTION = Resolution(
    steering=2**-12, position=2**-7, other_position=2**-5, yaw=2**-9, speed=2**-5, spread=2**-3
)
_VALID = (messages.VALID,)
_MARK = "driver_tl_ros_outputs"  # a key of rosbag2's custom data, which tells it from a recording


def _is_marked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return any(_MARK in str(each.metadata) for each in make_reader(file).iter_metadata())
    except Exception:  # the reader meets foreign bytes with errors of every kind
        return False


KIND = OutputKind("replay's outputs", _is_marked)


class OutputsBag:
    """Each message is logged at the time of the state or scene that it was predicted from."""

    def __init__(self, writer: Writer, frame: Callable[[], str]) -> None:
        self._writer, self._frame = writer, frame
        self._connections: dict[str, Connection] = {}
        self._pending: list[tuple[tuple[Output, ...], Any, float]] = []
        self._last: SteeringPrediction | None = None  # while it is valid

    def publish(self, outputs: tuple[Output, ...], value: Any, time: float) -> None:
        self._pending.append((outputs, value, time))
        if len(self._pending) >= BLOCK:
            self.flush()

    def add(self, prediction: SteeringPrediction) -> None:
        self.publish(messages.OF_PREDICTION, prediction, prediction.time)
        self.publish(_VALID, True, prediction.time)
        self._last = prediction

    def withhold(self, time: float) -> None:
        self.publish(_VALID, False, time)
        if self._last:
            withdrawn = messages.withdrawals(time, self._frame(), self._last.intent)
            for output in messages.OF_PREDICTION:
                if data := withdrawn.get(output.topic):
                    self.publish((output._replace(encode_block=_as_given),), data, time)
        self._last = None

    def flush(self) -> None:
        """Each output encodes all its values at once, and they are then written in time order."""
        self._pending.sort(key=lambda entry: entry[2])
        values = defaultdict(list)
        for outputs, value, _ in self._pending:
            values[outputs].append(value)
        frame, encoded = self._frame(), {}
        for outputs, block in values.items():
            encoded[outputs] = [
                (self._connection(output), iter(output.encode_block(block, frame, RESOLUTION)))
                for output in outputs
            ]
        for outputs, _, time in self._pending:
            seconds, nanoseconds = stamp_fields(max(time, 0.0))
            for connection, data in encoded[outputs]:
                self._writer.write(connection, seconds * 10**9 + nanoseconds, next(data))
        self._pending.clear()

    def _connection(self, output: Output) -> Connection:
        if output.topic not in self._connections:
            self._connections[output.topic] = self._writer.add_connection(
                output.topic, output.type, typestore=STORE, offered_qos_profiles=[_qos(output)]
            )
        return self._connections[output.topic]


def _as_given(block: Sequence[bytes], *_: Any) -> list[bytes]:
    return list(block)


def _qos(output: Output) -> interfaces.Qos:
    """As the nodes offer it. A subscriber that asks for a deadline hears no player without one."""
    unlimited = interfaces.QosTime(9223372036, 854775807)  # as rosbag2 records "infinite"
    deadline = interfaces.QosTime(*stamp_fields(topics.VALID_DEADLINE))
    return interfaces.Qos(
        history=interfaces.QosHistory.KEEP_LAST,
        depth=topics.DEPTH,
        reliability=interfaces.QosReliability.RELIABLE,
        durability=interfaces.QosDurability.VOLATILE,
        deadline=deadline if output.topic == topics.VALID else unlimited,
        lifespan=unlimited,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unlimited,
        avoid_ros_namespace_conventions=False,
    )


@contextmanager
def writing_outputs(folder: Path, frame: Callable[[], str]) -> Iterator[OutputsBag]:
    """`frame` gives the name of the navigation's frame."""
    bag = folder / Path(FILE).stem
    writer = Writer(bag, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    writer.set_custom_data(_MARK, "1")
    with writer:
        outputs = OutputsBag(writer, frame)
        yield outputs
        outputs.flush()
    (bag / FILE).rename(folder / FILE)  # it holds the schemas and the metadata too
    (bag / "metadata.yaml").unlink()
    bag.rmdir()
