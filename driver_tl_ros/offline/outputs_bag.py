"""outputs.mcap: what the nodes would have published, as one rosbag2 file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from driver_tl_ros.adas import messages
from driver_tl_ros.adas.messages import Output
from driver_tl_ros.adas.templates import stamp_fields
from driver_tl_ros.offline.destinations import OutputKind
from driver_tl_ros.recordings.bags.standard import STORE
from driver_tl_ros.steering.results import SteeringPrediction

FILE = "outputs.mcap"
BLOCK = 400  # results that are encoded in one go, while that code is in the processor's cache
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
        self._pending: list[tuple[Iterable[Output], Any, float]] = []
        self._last: SteeringPrediction | None = None  # while it is valid

    def publish(self, outputs: Iterable[Output], value: Any, time: float) -> None:
        self._pending.append((outputs, value, time))
        if len(self._pending) >= BLOCK:
            self.flush()

    def add(self, prediction: SteeringPrediction) -> None:
        self.publish(messages.OF_PREDICTION, prediction, prediction.time)
        self.publish([messages.VALID], True, prediction.time)
        self._last = prediction

    def withhold(self, time: float) -> None:
        self.publish([messages.VALID], False, time)
        if self._last:
            withdrawn = messages.withdrawals(time, self._frame(), self._last.intent)
            for output in messages.OF_PREDICTION:
                if data := withdrawn.get(output.topic):
                    self.publish([output._replace(encode=lambda data, _: data)], data, time)
        self._last = None

    def flush(self) -> None:
        frame, connections, write = self._frame(), self._connections, self._writer.write
        for outputs, value, time in self._pending:
            seconds, nanoseconds = stamp_fields(max(time, 0.0))
            logged = seconds * 10**9 + nanoseconds
            for topic, msgtype, encode in outputs:
                if topic not in connections:
                    connections[topic] = self._writer.add_connection(
                        topic, msgtype, typestore=STORE
                    )
                write(connections[topic], logged, encode(value, frame))
        self._pending.clear()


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
