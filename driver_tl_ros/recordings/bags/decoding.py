"""Decoders for a bag's messages, from the definitions in it or else from `.msg` files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import zstandard
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.bag import ZSTD_MAGIC
from driver_tl_ros.recordings.bags.path_decoding import packed_path
from driver_tl_ros.recordings.bags.quick_decoding import quick_joint_state, quick_odometry
from driver_tl_ros.recordings.bags.storage import Topic
from driver_tl_ros.signals.messages.catalog import JOINT_STATE, MARKERS, ODOMETRY, PATH

Decoder = Callable[[bytes], Any]

QUICK: dict[str, Decoder] = {
    PATH: packed_path,
    ODOMETRY: quick_odometry,
    JOINT_STATE: quick_joint_state,
}
MARKER, MARKER_PARTS_READ = "visualization_msgs/msg/Marker", ("header", "pose", "scale")
# Raw CAN is common in Humble bags, and its type has never changed.
BUILT_IN = {
    "can_msgs/msg/Frame": "std_msgs/Header header\nuint32 id\nbool is_rtr\nbool is_extended\n"
    "bool is_error\nuint8 dlc\nuint8[8] data",
}


def decoder(name: str, topic: Topic, folder: str = "") -> Decoder:
    """`folder` is searched for the `.msg` files of a type that the bag does not define."""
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
    deserialize = store.deserialize_ros1 if topic.encoding == "ros1" else store.deserialize_cdr
    msgtype = topic.msgtype
    if topic.encoding == "cdr" and (quick := QUICK.get(msgtype)):
        return lambda data: quick(data) or deserialize(data, msgtype)
    return lambda data: deserialize(data, msgtype)


def unpack(data: bytes) -> bytes:
    """A bag may be compressed message by message."""
    if data[:4] != ZSTD_MAGIC:
        return data
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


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
