"""Logs of CAN frames, and their buses as topics.

python-can reads BLF and TRC, and asammdf MDF. The formats with one frame to a line are read here:
python-can lacks two of them, skips lines without a count, and misreads ASC's relative times.
"""

from __future__ import annotations

import gzip
import heapq
import logging
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.columns import Count, CountedFile
from driver_tl_ros.recordings.mdf import FRAMES, opened_mdf, records
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.can import ID_MASK, CanSignals
from driver_tl_ros.signals.messages.catalog import CAN, MOTION
from driver_tl_ros.signals.roles import NO_TOPIC, ROLES, assign

HEAD_FRAMES = 5000  # that show which buses there are: some seconds of a busy car
HEAD_LINES = 200  # that show a text log's format
MONTHS = "jan feb m..?r apr ma[yi] jun jul aug sep o[ck]t nov de[cz]"  # in English and German
_LEADING_TIME = re.compile(r"\s*\(?(-?\d+\.\d+)\)?\s")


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


class CanLog(CountedFile):
    """A bus is called as the log calls it, or `can1` for 1."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.head = Counter((each.bus, each.id) for each in islice(self.frames(), HEAD_FRAMES))
        if not self.head:
            raise UserError("; ".join([f"{path} holds no CAN frames", *self.losses()]))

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
        raise NotImplementedError


class LineLog(CanLog):
    """One frame to a line. A line that is neither a frame nor some other event is counted as lost.

    `frame` has the groups time, bus, id and data. `other` matches the lines that are no loss.
    """

    frame: re.Pattern[str]
    other: re.Pattern[str]
    base = 16  # of the id and the data
    start = 0.0  # s to add to each time
    relative = False  # each time counts from the line before

    @classmethod
    def fits(cls, head: list[str]) -> bool:
        return any(map(cls.frame.match, head))

    def frames(self, ids: Collection[int] | None = None) -> Iterator[CanFrame]:
        count, elapsed = Count("frames"), 0.0
        for number, line in enumerate(text_lines(self.path), 1):
            if self.relative and (step := _LEADING_TIME.match(line)):
                elapsed += float(step[1])
            try:
                if found := self.frame.match(line):
                    identifier = int(found["id"], self.base) & ID_MASK
                    if ids is None or identifier in ids:
                        time = elapsed if self.relative else self._time(found["time"])
                        yield CanFrame(self.start + time, *self._content(found, identifier))
                    count.read += 1
                    continue
            except ValueError:  # a time or a byte is cut short, so the line counts as damaged
                found = None
            if line.strip() and not self.other.match(line):
                count.read += 1
                count.drop(1, f"they are damaged; the first is line {number}, {line.strip()!r:.60}")
        self._counts["frames"] = count
        self.refuse_large_loss("frames")

    def _time(self, text: str) -> float:
        return float(text)

    def _content(self, found: re.Match[str], identifier: int) -> tuple[Any, int, bool, bytes]:
        """The bus, the id, whether it is extended, and the data."""
        raise NotImplementedError

    def _are_steps(self, head: list[str]) -> bool:
        """Whether the times are those since the line before, and so do not keep rising."""
        times = np.array([self._time(each["time"]) for each in map(self.frame.match, head) if each])
        if len(times) < 10 or times.max() > 100:
            return False
        return bool(np.mean(np.diff(times) < 0) > 0.2 or np.ptp(times[1:]) < 1e-9)


class Candump(LineLog):
    """`(1.5) can0 100#0CFF` as `candump -l` logs it, or `(1.5) can0 100 [2] 0C FF` on screen."""

    frame = re.compile(
        r"\s*\((?P<time>[\d .:-]+)\)\s+(?P<bus>\S+)\s+(?:[RT]X \S \S\s+)?"
        r"(?P<id>[01][\dA-F]{7}|[\dA-F]{3})(?:##[\dA-F]|#|\s+\[(?P<length>\d+)\])"
        r"(?P<data>(?(length)[\dA-F ]*|[\dA-F]*))(?:_\w)?(?: [RT]|'.*)?\s*$",
        re.IGNORECASE | re.ASCII,
    )
    other = re.compile(r".*(?:#R|remote request|ERRORFRAME|\s[2-3][\dA-F]{7}#)|\t")
    untimed = re.compile(r"\s*\w+\s+(?:[RT]X \S \S\s+)?[\dA-F]{3,8}\s+\[\d+\]")

    def __init__(self, path: Path) -> None:
        head = head_lines(path)
        if any(map(self.untimed.match, head)):
            raise UserError(f"{path} has no times: record it with `candump -l` or `candump -ta`")
        self.relative = self._are_steps(head)
        super().__init__(path)

    @classmethod
    def fits(cls, head: list[str]) -> bool:
        return super().fits(head) or any(map(cls.untimed.match, head))

    def _time(self, text: str) -> float:
        return datetime.fromisoformat(text).timestamp() if ":" in text else float(text)

    def _content(self, found: re.Match[str], identifier: int) -> tuple[Any, int, bool, bytes]:
        bus, data = found["bus"], bytes.fromhex(found["data"])
        if found["length"] and len(data) != int(found["length"]):
            raise ValueError(found["data"])
        return int(bus) if bus.isdigit() else bus, identifier, len(found["id"]) > 3, data


class Gvret(LineLog):
    """SavvyCAN's CSV. Its times are microseconds."""

    frame = re.compile(
        r"(?P<time>-?\d+),(?:0x)?(?P<id>[\dA-F]{1,8}),(?P<extended>true|false),(?:[RT]x,)?"
        r"(?P<bus>\d+),(?P<length>\d+),?(?P<data>.*)",
        re.IGNORECASE,
    )
    other = re.compile(r"\W*(?:Time Stamp\W+ID\W+Extended|$)", re.IGNORECASE)

    @classmethod
    def fits(cls, head: list[str]) -> bool:
        return any(cls.other.match(line) and "ID" in line for line in head)

    def _time(self, text: str) -> float:
        return int(text) / 1e6

    def _content(self, found: re.Match[str], identifier: int) -> tuple[Any, int, bool, bytes]:
        data = _bytes(found["data"].split(","), int(found["length"]), 16)
        return int(found["bus"]), identifier, found["extended"].lower() == "true", data


class Asc(LineLog):
    """Vector's text format. Its channels count from 1."""

    frame = re.compile(
        r"\s*(?P<time>-?\d+\.\d+)\s+(?P<fd>CANFD\s+)?(?P<bus>\d+)\s+(?(fd)[RT]x\s+)"
        r"(?P<id>[\dA-F]+)(?P<extended>x?)\s+"
        r"(?(fd)(?:[A-Z_]\S*\s+)?[01]\s+[01]\s+\w+|[RT]x\s+d)\s+(?P<length>\w+)(?P<data>.*)",
        re.IGNORECASE,
    )
    # A header, a comment, or an event that is no data frame, such as a chip's status.
    other = re.compile(
        r"\s*(?:date|base|(?:no )?internal|//|Begin|End)"
        r"|\s*-?\d+\.\d+\s+(?:.*(?:ErrorFrame|J1939TP)|(?!\d+\s+\w+\s+[RT]x\s+d|CANFD))",
        re.IGNORECASE,
    )

    def __init__(self, path: Path) -> None:
        lines = head_lines(path)
        head = "".join(lines).lower()
        self.base = 10 if re.search(r"base\s+dec", head) else 16
        self.relative = bool(re.search(r"timestamps\s+relative", head)) and self._are_steps(lines)
        dates = re.findall(r"(?m)^(?:date|begin triggerblock)(.*)", head)
        self.start = next(filter(None, map(_asc_date, reversed(dates[:2]))), 0.0)
        super().__init__(path)

    def _content(self, found: re.Match[str], identifier: int) -> tuple[Any, int, bool, bytes]:
        length = int(found["length"]) if found["fd"] else min(int(found["length"], self.base), 8)
        data = _bytes(found["data"].split(), length, self.base)
        return int(found["bus"]) - 1, identifier, bool(found["extended"]), data


class Blf(CanLog):
    def frames(self, ids: Collection[int] | None = None) -> Iterator[CanFrame]:
        read, listed, damage = 0, 0, ""
        with _opened(self.path, "rb") as file:
            try:
                reader = _python_can().BLFReader(file)
                listed = reader.object_count
                for message in reader:
                    read += 1
                    if frame := _data_frame(message, ids):
                        yield frame
                if not _is_packed(self.path) and reader.file_size > self.path.stat().st_size:
                    damage = "cut short"
            except Exception as error:  # the reader meets damage with errors of every kind
                damage = f"damaged ({str(error)[:80]})"
        self._counts["frames"] = count = Count("frames", max(listed, read + 1) if damage else read)
        count.drop(count.read - read, f"the file is {damage}, and its end is lost")


class Trc(CanLog):
    """PEAK's text format."""

    other = re.compile(r";|\s*$|.*\s(?:ST|EC|ER|EV|Warng|Error|FFFFFFFF)\s")  # as in LineLog

    def frames(self, ids: Collection[int] | None = None) -> Iterator[CanFrame]:
        read = 0
        with _opened(self.path) as file, suppress(Exception):  # damage raises every kind
            for message in _python_can().TRCReader(file):
                read += 1
                if frame := _data_frame(message, ids):
                    yield frame
        # The reader skips some damaged lines, and ends at others.
        lines = sum(not self.other.match(line) for line in text_lines(self.path))
        self._counts["frames"] = count = Count("frames", max(lines, read))
        count.drop(lines - read, "the file is damaged")
        self.refuse_large_loss("frames")


class MdfCanLog(CanLog):
    def frames(self, ids: Collection[int] | None = None) -> Iterator[CanFrame]:
        with opened_mdf(self.path) as mdf:
            groups = sorted({group for group, _ in mdf.channels_db.get(f"{FRAMES}.ID", ())})
            streams = [_mdf_frames(mdf, group, ids) for group in groups]
            yield from heapq.merge(*streams, key=lambda frame: frame.time)
            read = sum(mdf.groups[group].channel_group.cycles_nr for group in groups)
            self._counts["frames"] = Count("frames", read)


class CanReader:
    """`inputs` are the user's, less the ROS topics and the fields, which a log does not have.

    A role's `topic` names its bus. That is needed only where several carry its frames.
    """

    def __init__(self, log: CanLog, inputs: Inputs, roles: Collection[str]) -> None:
        self._log = log
        self._buses = {bus_name(bus): bus for bus, _ in log.head}
        groups = {role: self._settings(role, inputs) for role in (*ROLES, *MOTION)}
        if "/" in inputs.navigation.topic + inputs.navigation.imu_topic:
            # These settings describe a navigation unit, which the log does not hold.
            groups["navigation"] = replace(Inputs().navigation, topic=NO_TOPIC)
        self.inputs = replace(inputs, **groups)
        self.assignment = assign(dict.fromkeys(self._buses, CAN[0]), self.inputs, roles)
        for role, choice in self.assignment.chosen.items():
            note = f"{role}: {', '.join(getattr(inputs, role).signals)} on {choice.topic}"
            self.assignment.chosen[role] = choice._replace(note=note)
        for role, part in (("steering", "steering"), ("navigation", "speed")):
            if role in self.assignment.missing and not getattr(inputs, part).signals:
                self.assignment.missing[role] = (
                    f"a CAN log needs steering.dbc and {part}.signals. `driver-tl inspect FILE -p "
                    "steering.dbc:=CAR.dbc` finds the signals, if the DBC is this car's"
                )

    @property
    def span(self) -> tuple[float, float]:
        return self._log.extent[:2]

    def converted(self, converter: Converter) -> Iterator[tuple[float, Sample]]:
        routes = {
            (self._buses[topic], number): handler
            for topic in converter.handlers
            for number, handler in converter.frame_handlers(topic).items()
        }
        for frame in self._log.frames({number for _, number in routes}):
            if handler := routes.get((frame.bus, frame.id)):
                for sample in handler(frame, frame.time):
                    yield frame.time, sample

    def _settings(self, role: str, inputs: Inputs) -> Any:
        """A role's settings, with its bus as the topic if only one carries its first signal."""
        settings = getattr(inputs, role)
        if not getattr(settings, "signals", ()):
            return replace(settings, topic=NO_TOPIC)
        topic = "" if settings.topic.startswith("/") else settings.topic
        if not topic:
            can = CanSignals(role, settings.dbc or inputs.steering.dbc, settings.signals[:1])
            buses = [bus_name(bus) for bus, number in self._log.head if number in can.ids]
            topic = buses[0] if len(buses) == 1 else ""
        cleared: dict[str, Any] = {"fields": ()} if role == "road" else {"field": ""}
        return replace(settings, topic=topic, stamp="receive", **cleared)


def bus_name(bus: Any) -> str:
    return f"can{bus}" if isinstance(bus, int) else bus or "can"


def head_lines(path: Path) -> list[str]:
    return list(islice(text_lines(path), HEAD_LINES))


def text_lines(path: Path) -> Iterator[str]:
    """A packed file that is cut short ends in a line that says so, which counts as damaged."""
    with _opened(path) as file:
        try:
            yield from file
        except (EOFError, gzip.BadGzipFile, zlib.error):
            yield "(the rest of the packed file is lost)"


def _opened(path: Path, mode: str = "rt") -> Any:
    text = {"encoding": "utf-8-sig", "errors": "replace"} if mode == "rt" else {}
    opener: Any = gzip.open if _is_packed(path) else open
    return opener(path, mode, **text)


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _bytes(cells: list[str], length: int, base: int) -> bytes:
    if len(cells) < length:
        raise ValueError(cells)
    return bytes([int(cell, base) for cell in cells[:length]])


def _asc_date(text: str) -> float:
    """From `mon jan 1 10:00:00.0 am 2024`, or in German. 0 for a form that is not known."""
    found = re.search(r"(\S+) +(\d+) (\d+):(\d+):([\d.]+) ?([ap]m)? (\d{4})", text)
    month = [n for n, name in enumerate(MONTHS.split(), 1) if found and re.match(name, found[1])]
    if not (found and month):
        return 0.0
    hour = int(found[3]) % 12 + 12 * (found[6] == "pm") if found[6] else int(found[3])
    with suppress(ValueError):
        minute = datetime(int(found[7]), month[0], int(found[2]), hour, int(found[4]))
        return minute.timestamp() + float(found[5])
    return 0.0


def _python_can() -> Any:
    import can  # a tenth of a second, which only these formats should pay

    logging.getLogger("can").setLevel(logging.ERROR)
    return can


def _data_frame(message: Any, ids: Collection[int] | None) -> CanFrame | None:
    number = message.arbitration_id
    if (ids is not None and number not in ids) or message.is_error_frame or message.is_remote_frame:
        return None
    return CanFrame(
        message.timestamp, message.channel, number, message.is_extended_id, message.data
    )


def _mdf_frames(mdf: Any, group: int, ids: Collection[int] | None) -> Iterator[CanFrame]:
    start = mdf.header.start_time.timestamp()
    for part in records(mdf, group):
        signal = mdf.get(FRAMES, group, **part)
        cells = {
            name.rpartition(".")[2]: signal.samples[name] for name in signal.samples.dtype.names
        }
        # Some loggers give these fields a conversion, which makes floats of them.
        numbers = cells["ID"].astype(np.int64)
        buses = cells.get("BusChannel", np.ones_like(numbers)).astype(int)
        lengths = cells["DataLength" if "DataLength" in cells else "DLC"].astype(int)
        extended = (numbers > ID_MASK) | (cells.get("IDE", 0) > 0)
        numbers &= ID_MASK
        kept = np.ones(len(numbers), bool) if ids is None else np.isin(numbers, list(ids))
        times = start + signal.timestamps
        fields = [each[kept].tolist() for each in (times, buses, numbers, extended)]
        payloads = zip(cells["DataBytes"][kept], lengths[kept], strict=True)
        yield from map(CanFrame, *fields, [bytes(row)[:length] for row, length in payloads])
