"""One file of a bag, and the two formats that are a series of records: MCAP and ROS 1.

Those are read through their index where it is whole, and else salvaged record by record.
"""

from __future__ import annotations

import bz2
import io
import struct
import zlib
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import make_reader
from mcap.records import Channel, ChunkIndex, Schema
from rosbags import rosbag1
from rosbags.typesys.msg import normalize_msgtype

Raw = tuple[str, int, bytes]  # topic, time of arrival in nanoseconds, serialized message

TRUNCATED = "is truncated or damaged, and all but its intact part is lost"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_RECORD = 1 << 30  # bytes; a greater length is damage
STEP = 1 << 14  # bytes unpacked at a time, so that an error loses little
MCAP_MESSAGE = struct.Struct("<BQH4xQ")  # opcode, length, channel and time of arrival


@dataclass
class Topic:
    msgtype: str
    count: int = 0
    definition: str = ""  # as .msg or IDL text; empty where the bag has none
    encoding: str = "cdr"  # or ros1


class Storage:
    """Opening a file lists its topics. No file stays open between readings."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.start, self.end = 2**63, 0  # nanoseconds
        self.loss = ""  # what is missing from a damaged file; reading may find more

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        raise NotImplementedError


class RecordFile(Storage):
    def __init__(self, path: Path, salvage: type[Salvage]) -> None:
        super().__init__(path)
        self._salvage, self._indexed = salvage, False
        with suppress(Exception):  # the libraries meet a damaged file with errors of every kind
            self._indexed = self._read_index()
        if not self._indexed:
            self._scan()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        last = -1
        if self._indexed:
            with suppress(Exception):  # a damaged chunk: the records after it may still be whole
                for block in filter(None, self._blocks(topics)):
                    last = block[-1][1]
                    yield from block
                return
        salvage = self._salvage(self.path)
        for topic, time, data in salvage.messages():
            if time > last and topic in topics:
                yield topic, time, data
        self.loss = salvage.loss()

    def _read_index(self) -> bool:
        """List the topics and the span of time. False if the file has no full index."""
        raise NotImplementedError

    def _blocks(self, topics: Collection[str]) -> Iterator[list[Raw]]:
        """The messages in order, through the index."""
        raise NotImplementedError

    def _scan(self) -> None:
        salvage = self._salvage(self.path)
        for topic, time, _ in salvage.messages():
            salvage.topics[topic].count += 1
            self.start, self.end = min(self.start, time), max(self.end, time)
        self.topics, self.loss = salvage.topics, salvage.loss()


class Ros1File(RecordFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path, Ros1Salvage)

    def _read_index(self) -> bool:
        with rosbag1.Reader(self.path) as reader:
            for c in reader.connections:
                topic = Topic(c.msgtype, 0, c.msgdef.data, "ros1")
                self.topics.setdefault(c.topic, topic).count += c.msgcount
            self.start, self.end = reader.start_time, reader.end_time
        return True

    def _blocks(self, topics: Collection[str]) -> Iterator[list[Raw]]:
        with rosbag1.Reader(self.path) as reader:
            wanted = [c for c in reader.connections if c.topic in topics]
            for connection, time, data in reader.messages(wanted) if wanted else ():
                yield [(connection.topic, time, data)]


class McapFile(RecordFile):
    """Chunks are split into messages here, in a fifth of the time that the libraries take."""

    def __init__(self, path: Path) -> None:
        self._names: dict[int, str] = {}  # by channel
        self._chunks: list[ChunkIndex] = []
        super().__init__(path, McapSalvage)

    def _read_index(self) -> bool:
        with self.path.open("rb") as file:
            summary = make_reader(file).get_summary()
        if not (summary and summary.statistics and summary.chunk_indexes):
            return False
        totals = summary.statistics
        for key, count in totals.channel_message_counts.items():
            channel = summary.channels[key]
            if channel.schema_id:
                topic = _mcap_topic(channel, summary.schemas[channel.schema_id])
                self.topics.setdefault(channel.topic, topic).count += count
                self._names[key] = channel.topic
        self._chunks = sorted(summary.chunk_indexes, key=lambda chunk: chunk.message_start_time)
        self.start, self.end = totals.message_start_time, totals.message_end_time
        return bool(self.topics)

    def _blocks(self, topics: Collection[str]) -> Iterator[list[Raw]]:
        names = {key: name for key, name in self._names.items() if name in topics}
        waiting: list[Raw] = []  # since chunks may overlap in time
        with self.path.open("rb") as file:
            for chunk in self._chunks:
                listed = chunk.message_index_offsets
                if listed and names.keys().isdisjoint(listed):
                    continue
                due = bisect_left(waiting, chunk.message_start_time, key=itemgetter(1))
                yield waiting[:due]
                file.seek(chunk.chunk_start_offset + 9)
                data, whole = _mcap_chunk(file.read(min(chunk.chunk_length - 9, MAX_RECORD)))
                if not whole:
                    raise ValueError("the chunk is damaged")
                waiting = sorted(waiting[due:] + _mcap_messages(data, names), key=itemgetter(1))
        yield waiting


def _mcap_topic(channel: Channel, schema: Schema) -> Topic:
    definition = schema.data.decode(errors="replace")
    return Topic(normalize_msgtype(schema.name), 0, definition, channel.message_encoding)


def _mcap_chunk(body: bytes) -> tuple[bytes, bool]:
    size, crc, name_length = struct.unpack_from("<QII", body, 16)
    return _unpack(body[40 + name_length :], body[32 : 32 + name_length].decode(), size, crc)


def _mcap_messages(data: bytes, names: dict[int, str]) -> list[Raw]:
    """Those of some channels, from the records of a whole chunk."""
    messages, read, message = [], MCAP_MESSAGE.unpack_from, int(Opcode.MESSAGE)
    end, size = 0, len(data)
    while (start := end) < size:
        opcode, length, channel, time = read(data, start)
        end = start + 9 + length
        if opcode == message and channel in names:
            messages.append((names[channel], time, data[start + 31 : end]))
    if end != size:
        raise ValueError("a record's length is damaged")
    return messages


class Salvage:
    """The intact messages of a file that has lost its index or its end.

    The libraries give up a chunk that is cut short, and that may be all of a short recording. Here
    it is unpacked as far as it goes.
    """

    magic: bytes

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self._names: dict[int, str] = {}
        self._closed = False  # the last message was reached
        self._damaged = 0  # chunks

    def messages(self) -> Iterator[Raw]:
        with self.path.open("rb") as file:
            file.seek(len(self.magic))
            yield from self._intact(file, outermost=True)

    def loss(self) -> str:
        if not self._closed:
            return TRUNCATED
        if self._damaged:
            return f"is damaged, and {self._damaged} of its chunks are lost in whole or in part"
        return "" if self._finished() else "is truncated, but only its index is lost"

    def _finished(self) -> bool:
        return False

    def _intact(self, file: BinaryIO, outermost: bool = False) -> Iterator[Raw]:
        with suppress(Exception):  # the first record that makes no sense is where the damage starts
            yield from self._records(file, outermost)

    def _records(self, file: BinaryIO, outermost: bool) -> Iterator[Raw]:
        raise NotImplementedError

    def _chunk(self, data: bytes, whole: bool) -> Iterator[Raw]:
        self._damaged += not whole
        return self._intact(io.BytesIO(data))


class McapSalvage(Salvage):
    magic = b"\x89MCAP0\r\n"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, Schema] = {}

    def _records(self, file: BinaryIO, outermost: bool) -> Iterator[Raw]:
        while True:
            opcode, length = struct.unpack("<BQ", file.read(9))
            if not opcode or length > MAX_RECORD:  # a power failure often leaves zeros
                return
            body = file.read(length)
            if opcode == Opcode.CHUNK and outermost:
                yield from self._chunk(*_mcap_chunk(body))
            elif len(body) < length:
                return
            elif opcode == Opcode.MESSAGE:
                channel, _, time = struct.unpack_from("<HIQ", body)
                if channel in self._names:
                    yield self._names[channel], time, body[22:]
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(body)))
                self._schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                self._add(Channel.read(ReadDataStream(io.BytesIO(body))))
            elif opcode == Opcode.DATA_END:
                self._closed = True
                return

    def _finished(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-len(self.magic), io.SEEK_END)
            return file.read() == self.magic

    def _add(self, channel: Channel) -> None:
        if schema := self._schemas.get(channel.schema_id):
            self.topics.setdefault(channel.topic, _mcap_topic(channel, schema))
            self._names[channel.id] = channel.topic


class Ros1Salvage(Salvage):
    magic = b"#ROSBAG V2.0\n"
    MESSAGE, CHUNK, CHUNK_INFO, CONNECTION = 2, 5, 6, 7

    def _records(self, file: BinaryIO, outermost: bool) -> Iterator[Raw]:
        while True:
            header = _fields(_sized(file)[0])
            opcode = header["op"][0]
            body, whole = _sized(file)
            if opcode == self.CHUNK and outermost:
                compression = header["compression"].decode()
                if not body and compression != "none":  # open when the power went: no length yet
                    body = file.read(MAX_RECORD)
                yield from self._chunk(*_unpack(body, compression, _number(header["size"])))
            elif not whole:
                return
            elif opcode == self.MESSAGE and _number(header["conn"]) in self._names:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                yield self._names[_number(header["conn"])], seconds * 10**9 + nanoseconds, body
            elif opcode == self.CONNECTION:
                details, name = _fields(body), header["topic"].decode()
                msgtype = normalize_msgtype(details["type"].decode())
                definition = details["message_definition"].decode(errors="replace")
                self.topics.setdefault(name, Topic(msgtype, 0, definition, "ros1"))
                self._names[_number(header["conn"])] = name
            elif opcode == self.CHUNK_INFO:
                self._closed = True
                return


def _number(data: bytes) -> int:
    return struct.unpack("<I", data)[0]


def _sized(file: BinaryIO) -> tuple[bytes, bool]:
    """Bytes that follow their length, and whether they are all there."""
    length = _number(file.read(4))
    data = file.read(length) if length <= MAX_RECORD else b""
    return data, len(data) == length


def _fields(data: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, value = _sized(stream)[0].split(b"=", 1)
        fields[name.decode()] = value
    return fields


def _unpack(data: bytes, compression: str, size: int, crc: int = 0) -> tuple[bytes, bool]:
    """As much of a chunk as can be trusted, and whether that is all of it."""
    if compression not in ("", "none"):
        data = _decompress(data, compression)
    if crc and len(data) == size and zlib.crc32(data) != crc:
        return b"", False
    return data, len(data) == size


def _decompress(data: bytes, compression: str) -> bytes:
    unpackers: dict[str, Any] = {
        "zstd": zstandard.ZstdDecompressor().decompressobj,
        "lz4": lz4.frame.LZ4FrameDecompressor,
        "bz2": bz2.BZ2Decompressor,
    }
    parts, size = [], 0
    with suppress(Exception):
        unpacker = unpackers[compression]()
        for start in range(0, len(data), STEP):
            parts.append(unpacker.decompress(data[start : start + STEP]))
            if (size := size + len(parts[-1])) > MAX_RECORD:
                break
    return b"".join(parts)
