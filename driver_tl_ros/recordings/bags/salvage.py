"""The intact messages of an MCAP or ROS 1 file that has lost its index or its end.

The libraries give up a chunk that is cut short, and that may be all of a short recording. Here it
is unpacked as far as it goes.
"""

from __future__ import annotations

import bz2
import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Schema
from rosbags.typesys.msg import normalize_msgtype

from driver_tl_ros.recordings.bags.storage import TRUNCATED, Raw, Topic

MAX_RECORD = 1 << 30  # bytes; a greater length is damage
STEP = 1 << 14  # bytes unpacked at a time, so that an error loses little


class Salvage:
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

    def _chunk(self, data: bytes, compression: str, size: int, crc: int = 0) -> Iterator[Raw]:
        if compression not in ("", "none"):
            data = _unpack(data, compression)
        corrupt = bool(crc) and len(data) == size and zlib.crc32(data) != crc
        self._damaged += corrupt or len(data) != size
        if not corrupt:
            yield from self._intact(io.BytesIO(data))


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
                size, crc, name_length = struct.unpack_from("<QII", body, 16)
                compression = body[32 : 32 + name_length].decode()
                yield from self._chunk(body[40 + name_length :], compression, size, crc)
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
            definition = schema.data.decode(errors="replace")
            topic = Topic(normalize_msgtype(schema.name), 0, definition, channel.message_encoding)
            self.topics.setdefault(channel.topic, topic)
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
                yield from self._chunk(body, compression, _number(header["size"]))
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


def _unpack(data: bytes, compression: str) -> bytes:
    unpackers: dict[str, Any] = {
        "zstd": zstandard.ZstdDecompressor().decompressobj,
        "lz4": lz4.frame.LZ4FrameDecompressor,
        "bz2": bz2.BZ2Decompressor,
    }
    unpacked = bytearray()
    with suppress(Exception):
        unpacker = unpackers[compression]()
        for start in range(0, len(data), STEP):
            unpacked += unpacker.decompress(data[start : start + STEP])
            if len(unpacked) > MAX_RECORD:
                break
    return bytes(unpacked)
