"""MCAP and ROS 1 files: through their index where it is whole, and else record by record."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from driver_tl_ros.recordings.bags.salvage import Salvage
from driver_tl_ros.recordings.bags.storage import Raw, Storage, Topic


class RecordFile(Storage):
    def __init__(self, path: Path, reader: Callable[[Path], Any], salvage: type[Salvage]) -> None:
        super().__init__(path)
        self._reader, self._salvage = reader, salvage
        self._indexed = False
        # The libraries meet a damaged file with errors of every kind.
        with suppress(Exception):
            self._read_index()
        if not self._indexed:
            self._scan()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        last = -1
        if self._indexed:
            try:
                with self._reader(self.path) as reader:
                    wanted = [c for c in reader.connections if c.topic in topics]
                    for connection, last, data in reader.messages(wanted) if wanted else ():
                        yield connection.topic, last, data
                return
            except Exception:  # a damaged chunk: the records after it may still be whole
                pass
        salvage = self._salvage(self.path)
        for topic, time, data in salvage.messages():
            if time > last and topic in topics:
                yield topic, time, data
        self.loss = salvage.loss()

    def _read_index(self) -> None:
        with self._reader(self.path) as reader:
            for c in reader.connections:
                encoding = getattr(c.ext, "serialization_format", "ros1")
                topic = Topic(c.msgtype, 0, c.msgdef.data, encoding)
                self.topics.setdefault(c.topic, topic).count += c.msgcount
            self.start, self.end = reader.start_time, reader.end_time
        self._indexed = True

    def _scan(self) -> None:
        salvage = self._salvage(self.path)
        for topic, time, _ in salvage.messages():
            salvage.topics[topic].count += 1
            self.start, self.end = min(self.start, time), max(self.end, time)
        self.topics, self.loss = salvage.topics, salvage.loss()
