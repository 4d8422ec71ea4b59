"""A log of CAN frames in any of python-can's formats, or in MDF."""

from __future__ import annotations

import gzip
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.tables.columns import Readings
from driver_tl_ros.recordings.tables.mdf import FRAMES, opened_mdf, records, side_by_side
from driver_tl_ros.signals.messages.dbc import ID_MASK

CANDUMP, BLF = "CanutilsLogReader", "BLFReader"
HEAD_FRAMES = 5000  # that show which buses there are: some seconds of a busy car
MAX_DAMAGE = 100  # lines in a row that are no frames, before a text log is given up


class CanFrame(NamedTuple):
    """With the names of can_msgs/Frame, so that the same code reads both."""

    time: float
    bus: Any  # as the log has it
    id: int
    is_extended: bool
    data: bytes
    dlc: None = None  # `data` has no padding
    is_error: bool = False
    is_rtr: bool = False


_PLAIN = tuple(CanFrame._field_defaults.values())


class CanLog:
    """`reader` names python-can's class. A bus is called as the log calls it, or `can1` for 1."""

    def __init__(self, path: Path, reader: str) -> None:
        self.path, self._reader = path, reader
        self._packed, self._loss = path.suffix.lower() == ".gz", ""
        self.head = Counter((each.bus, each.id) for each in islice(self.frames(), HEAD_FRAMES))
        if not self.head:
            raise UserError("; ".join([f"{path} holds no CAN frames", *self.losses()]))

    def losses(self) -> list[str]:
        return [f"{self.path.name} {self._loss}"] if self._loss else []

    @cached_property
    def extent(self) -> tuple[float, float, Counter[str]]:
        """The first and last time, and the frames of each bus. It takes a reading of the whole."""
        start, end, buses = np.inf, -np.inf, Counter[Any]()
        for frame in self.frames():
            start, end = min(start, frame.time), max(end, frame.time)
            buses[frame.bus] += 1
        return start, end, Counter({bus_name(bus): count for bus, count in buses.items()})

    def frames(self, ids: Collection[int] | None = None) -> Iterator[CanFrame]:
        """The data frames with these ids, or all."""
        new, damage, binary = tuple.__new__, 0, self._reader == BLF
        opener: Any = gzip.open if self._packed else open
        text = {} if binary else {"encoding": "utf-8-sig", "errors": "replace"}
        with opener(self.path, "rb" if binary else "rt", **text) as file:
            while damage < MAX_DAMAGE:
                damage += 1
                try:
                    for m in self._messages(file, ids):
                        damage, number = 0, m.arbitration_id
                        wanted = ids is None or number in ids
                        if wanted and not (m.is_error_frame or m.is_remote_frame):
                            frame = m.timestamp, m.channel, number, m.is_extended_id, m.data
                            yield new(CanFrame, frame + _PLAIN)
                    return
                except Exception as error:  # the readers meet damage with errors of every kind
                    cause = str(error)[:80] or type(error).__name__
                    # Only candump's lines stand alone; the others need the file's header.
                    if self._reader != CANDUMP or isinstance(error, EOFError):
                        self._loss = f"has damage, and all after it is lost ({cause})"
                        return
                    self._loss = f"has lines that are no frames, and are skipped ({cause})"
            self._loss = f"has {MAX_DAMAGE} lines in a row that are no frames, and ends there"

    def _messages(self, file: Any, ids: Collection[int] | None) -> Any:
        import can

        logging.getLogger("can").setLevel(logging.ERROR)
        reader = getattr(can, self._reader)(file, relative_timestamp=False)
        if self._reader == BLF and not self._packed and reader.file_size > self.path.stat().st_size:
            self._loss = "is cut short, and the rest is lost"
        if self._reader == CANDUMP and ids is not None:
            reader.file = _candump_lines(file, ids)
        return reader


class MdfCanLog(CanLog):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "")

    def frames(self, ids: Collection[int] | None = None) -> Iterator[CanFrame]:
        with opened_mdf(self.path) as mdf:
            groups = sorted({group for group, _ in mdf.channels_db.get(f"{FRAMES}.ID", ())})
            for parts in side_by_side([_mdf_frames(mdf, group, ids) for group in groups]):
                yield from sorted((f for part in parts for f in part.values), key=lambda f: f.time)


def bus_name(bus: Any) -> str:
    return f"can{bus}" if isinstance(bus, int) else bus or "can"


def _candump_lines(lines: Iterable[str], ids: Collection[int]) -> Iterator[str]:
    """Without those whose id ends in other digits, which shows ten times sooner than by parsing."""
    others = {f"{number:03X}#" for number in set(range(0x1000)) - {each & 0xFFF for each in ids}}
    return (line for line in lines if line[(end := line.find("#")) - 3 : end + 1] not in others)


def _mdf_frames(mdf: Any, group: int, ids: Collection[int] | None) -> Iterator[Readings]:
    start = mdf.header.start_time.timestamp()
    for part in records(mdf, group):
        signal = mdf.get(FRAMES, group, **part)
        cells = {
            name.rpartition(".")[2]: signal.samples[name] for name in signal.samples.dtype.names
        }
        numbers = cells["ID"].astype(np.int64)
        extended = (numbers > ID_MASK) | (cells.get("IDE", 0) > 0)
        numbers &= ID_MASK
        kept = np.ones(len(numbers), bool) if ids is None else np.isin(numbers, list(ids))
        times, buses = start + signal.timestamps, cells.get("BusChannel", np.ones_like(numbers))
        fields = [each[kept].tolist() for each in (times, buses, numbers, extended)]
        lengths = cells["DataLength" if "DataLength" in cells else "DLC"][kept].tolist()
        data = [bytes(row)[:n] for row, n in zip(cells["DataBytes"][kept], lengths, strict=True)]
        frames: Any = list(map(CanFrame, *fields, data))
        yield Readings(times[kept], frames)
