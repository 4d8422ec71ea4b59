"""Decoders for serialized messages, from a bag's own definitions or else from `.msg` files."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import zstandard
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.storage import ZSTD_MAGIC, Topic
from driver_tl_ros.signals.messages.catalog import MARKERS, PATH
from driver_tl_ros.signals.paths import CAMERA_FRAME, PackedPath

Decoder = Callable[[bytes], Any]

LITTLE_ENDIAN = b"\0\1"  # how ROS 2's serialization (CDR) begins on every usual processor
BODY = 4  # where the fields begin; each lies at a multiple of its size from there
MAX_LAYOUTS, MAX_LAYOUT_BYTES = 64, 1 << 16  # for one topic
NUMBER_CODES = {  # as `struct` and NumPy have them
    **{"bool": "?", "byte": "b", "char": "B", "float32": "f", "float64": "d"},
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
}
HEADER = struct.Struct("<iII")  # the stamp, and the length of the frame_id that follows
POSE_BYTES = 56
MARKER, MARKER_PARTS_READ = "visualization_msgs/msg/Marker", ("header", "pose", "scale")
# Raw CAN is common in Humble bags, and its type has never changed.
BUILT_IN = {
    "can_msgs/msg/Frame": "std_msgs/Header header\nuint32 id\nbool is_rtr\nbool is_extended\n"
    "bool is_error\nuint8 dlc\nuint8[8] data",
}


def decoder(name: str, topic: Topic, folder: str = "") -> Decoder:
    """A decoded message is good only until the next call, which may refill the same object.

    `folder` is searched for the `.msg` files of a type that the bag does not define.
    """
    if topic.encoding not in ("cdr", "ros1"):
        raise UserError(f"{name} is encoded as {topic.encoding}, not as a ROS message")
    # A store for each topic, so that the definition of one cannot clash with another's.
    store = get_typestore(Stores.EMPTY)
    try:
        types = _parse(topic.definition, topic.msgtype) if topic.definition.strip() else {}
        _complete(types, topic.msgtype, name, folder)
        if topic.msgtype == MARKERS:
            constants, fields = types[MARKER]
            types[MARKER] = constants, list(_flattened(fields, types, MARKER_PARTS_READ))
        store.register(types)
        store.get_msgdef(topic.msgtype)
    except (UserError, OSError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:120]
        raise UserError(f"the definition of {topic.msgtype} cannot be read: {cause}") from None
    if topic.encoding == "ros1":
        return partial(store.deserialize_ros1, typename=topic.msgtype)
    deserialize = partial(store.deserialize_cdr, typename=topic.msgtype)
    if spare := _spare_bytes(types[topic.msgtype]):
        deserialize = partial(_without_tail, deserialize, spare)
    if topic.msgtype == PATH:
        return lambda data: packed_path(data) or deserialize(data)
    return _refilling(deserialize, types)


def unpack(data: bytes) -> bytes:
    """A bag may be compressed message by message."""
    if data[:4] != ZSTD_MAGIC:
        return data
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


def _spare_bytes(definition: Any) -> int:
    """ROS may append four for each empty sequence of doubles, as a JointState's `effort` is."""
    sequences = [detail[0] for _, (kind, detail) in definition[1] if kind == Nodetype.SEQUENCE]
    return 4 * sum(kind == Nodetype.BASE and name[0].endswith("64") for kind, name in sequences)


def _without_tail(deserialize: Decoder, spare: int, data: bytes) -> Any:
    """rosbags refuses a message with bytes left over, which usually means a wrong definition."""
    for tail in range(0, spare, 4):
        with suppress(SerdeError):
            return deserialize(data[: len(data) - tail])
    return deserialize(data[:-spare])


def _refilling(deserialize: Decoder, types: dict[str, Any]) -> Decoder:
    """Most of a topic's messages differ from an earlier one only in their numbers.

    Putting those into the earlier message takes a fifth of the time of building a new one.
    """
    layouts: dict[int, Layout] = {}  # by the message's size

    def decode(data: bytes) -> Any:
        layout = layouts.get(len(data))
        if layout and layout.read_shape(data) == layout.shape:
            any(map(setattr, layout.owners, layout.names, layout.read_numbers(data)))
            layout.data[:] = data
            return layout.message
        message = deserialize(data)
        room = not layout and len(layouts) < MAX_LAYOUTS and len(data) < MAX_LAYOUT_BYTES
        if room and data[:2] == LITTLE_ENDIAN:
            layouts[len(data)] = Layout(message, data, types)
        return message

    return decode


class Layout:
    """Where the parts of one decoded message lie in its bytes.

    Its `shape` is all but its numbers: its texts, and the lengths of its sequences.
    """

    def __init__(self, message: Any, data: bytes, types: dict[str, Any]) -> None:
        self.message, self._types = message, types
        self.data = bytearray(data)  # the message's arrays become views of it
        self.owners: list[Any] = []  # with `names`, the field of each single number
        self.names: list[str] = []
        self._at = BODY
        self._shape, self._numbers = "<2s2x", "<4x"  # formats of `struct`
        self._walk(message)
        self.read_shape = struct.Struct(self._shape).unpack_from
        self.read_numbers = struct.Struct(self._numbers).unpack_from
        self.shape = self.read_shape(data)

    def _walk(self, message: Any) -> None:
        for name, (kind, detail) in self._types[message.__msgtype__][1]:
            value = getattr(message, name)
            if kind == Nodetype.SEQUENCE:
                self._pass(4, 4, shape="I")
            if isinstance(value, np.ndarray):
                self._pass(value.itemsize if len(value) else 1, value.nbytes)
                view = np.frombuffer(self.data, value.dtype, len(value), self._at - value.nbytes)
                setattr(message, name, view)
            elif isinstance(value, int | float):
                code = NUMBER_CODES[detail[0]]
                self._pass(struct.calcsize(code), struct.calcsize(code), number=code)
                self.owners.append(message)
                self.names.append(name)
            else:
                for each in value if isinstance(value, list) else [value]:
                    self._text() if isinstance(each, str) else self._walk(each)

    def _text(self) -> None:
        self._pass(4, 4, shape="I")
        (length,) = struct.unpack_from("<I", self.data, self._at - 4)
        self._pass(1, length, shape=f"{length}s")

    def _pass(self, alignment: int, size: int, shape: str = "", number: str = "") -> None:
        """Go past one part, which belongs to the shape, to the numbers or to neither."""
        padding = (BODY - self._at) % alignment
        self._shape += f"{padding}x{shape or f'{size}x'}"
        self._numbers += f"{padding}x{number or f'{size}x'}"
        self._at += padding + size


def packed_path(data: bytes) -> PackedPath | None:
    """nav_msgs/Path without a message object for each of its many poses.

    None unless every pose has the same size, as when all name one frame.
    """
    body = bytes(data[BODY:])
    sec, nanosec, length = HEADER.unpack_from(body)
    frame = body[HEADER.size : HEADER.size + length - 1]
    start = _aligned(HEADER.size + length, 4) + 4
    if data[:2] != LITTLE_ENDIAN or len(body) < start + HEADER.size + POSE_BYTES:
        return None
    (count,), length = struct.unpack_from("<I", body, start - 4), HEADER.unpack_from(body, start)[2]
    first = _aligned(start + HEADER.size + length, 8)
    stride = _aligned(HEADER.size + length, 8) + POSE_BYTES
    if not 0 <= len(body) - (first + POSE_BYTES + (count - 1) * stride) < 4:
        return None
    if count > 1:
        lengths = np.ndarray((count - 1,), "<u4", body, first + POSE_BYTES + 8, (stride,))
        if (lengths != length).any():
            return None
    stamp = SimpleNamespace(sec=sec, nanosec=nanosec)
    return PackedPath(
        SimpleNamespace(stamp=stamp, frame_id=frame.decode()),
        np.ndarray((count, 3), "<f8", body, first, (stride, 8)).copy(),
        body.startswith(f"{CAMERA_FRAME}\0".encode(), start + HEADER.size),
    )


def _aligned(offset: int, size: int) -> int:
    return -(-offset // size) * size


def _flattened(
    fields: Any, types: dict[str, Any], kept: tuple[str, ...] = (), prefix: str = ""
) -> Iterator[Any]:
    """The same layout of bytes without the nested messages, which are what takes time to build."""
    for name, (kind, detail) in fields:
        if kind == Nodetype.NAME and name not in kept:
            yield from _flattened(types[detail][1], types, prefix=f"{prefix}{name}_")
        else:
            yield prefix + name, (kind, detail)


def _parse(definition: str, msgtype: str) -> dict[str, Any]:
    sections = re.split(r"^=+\nIDL: .*\n", definition, flags=re.MULTILINE)
    if len(sections) == 1:
        return dict(get_types_from_msg(definition, msgtype))
    return {k: v for text in sections[1:] for k, v in _parse_idl(text).items()}


def _parse_idl(text: str) -> dict[str, Any]:
    """rosbags cannot parse `#include`, which every nested type has."""
    return dict(get_types_from_idl(re.sub(r"^\s*#.*", "", text, flags=re.MULTILINE)))


def _complete(types: dict[str, Any], msgtype: str, name: str, folder: str) -> None:
    """Add the definitions that a type needs. Bags without any come from Humble or before."""
    needed, seen = [msgtype], set()
    while needed:
        if (wanted := needed.pop()) in seen:
            continue
        seen.add(wanted)
        if wanted not in types:
            types[wanted] = _find(wanted, name, folder)
        needed += _parts(types[wanted])


def _find(msgtype: str, name: str, folder: str) -> Any:
    package, _, short = msgtype.split("/")
    if folder:
        root = Path(folder).expanduser()
        if not root.is_dir():
            raise UserError(f"definitions must be a folder of .msg files, and {root} is none")
        files = [file for kind in ("msg", "idl") for file in sorted(root.rglob(f"{short}.{kind}"))]
        # Short names recur across packages, so a file must be in its own or loose in the folder.
        files = [f for f in files if package in f.absolute().parts] or [
            f for f in files if f.parent == root and package not in _standard_packages()
        ]
        if files:
            text = files[0].read_text(encoding="utf-8-sig", errors="replace")
            idl = files[0].suffix == ".idl"  # all that Autoware.Auto's packages have
            return (_parse_idl(text) if idl else get_types_from_msg(text, msgtype))[msgtype]
    if msgtype in BUILT_IN:
        return get_types_from_msg(BUILT_IN[msgtype], msgtype)[msgtype]
    if definition := get_typestore(Stores.ROS2_HUMBLE).fielddefs.get(msgtype):
        return definition
    raise UserError(
        f"the bag does not define {msgtype}, which {name} needs: set definitions:=FOLDER to a "
        f"folder with {package}/msg/{short}.msg in it, such as /opt/ros/humble/share"
    )


def _standard_packages() -> set[str]:
    return {name.partition("/")[0] for name in get_typestore(Stores.ROS2_HUMBLE).fielddefs}


def _parts(definition: Any) -> Iterator[str]:
    for _, (kind, detail) in definition[1]:
        if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            kind, detail = detail[0]
        if kind == Nodetype.NAME:
            yield detail
