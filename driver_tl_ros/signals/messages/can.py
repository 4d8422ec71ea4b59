"""Signals in raw CAN frames, through a DBC file."""

from __future__ import annotations

import difflib
import logging
import re
import struct
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.signals.messages.fields import Rejected

MAX_DBC_BYTES = 20 << 20
MAX_STANDARD_ID = 0x7FF
ID_MASK = 0x1FFFFFFF  # some drivers leave SocketCAN's flag bits in the id


class CanSignals:
    """The latest values of some signals, which may lie in several messages."""

    def __init__(self, role: str, dbc: str, names: Sequence[str]) -> None:
        if not dbc:
            raise UserError(f"{role}.signals needs a DBC file: set steering.dbc")
        messages = _load(Path(dbc).expanduser())
        self._role = role
        self._frames: dict[int, tuple[Any, list[tuple[int, str]]]] = {}
        self._values: list[float | None] = [None] * len(names)
        self.units: list[str] = []
        for slot, name in enumerate(names):
            message, signal = _find(messages, name, role)
            if name in names[:slot]:
                raise UserError(f"{role}.signals lists {name} twice")
            self._frames.setdefault(message.frame_id, (message, []))[1].append((slot, signal.name))
            self.units.append(signal.unit or "")
        self.ids = frozenset(self._frames)

    def read(self, frame: Any) -> list[Any] | None:
        """All the values, if this frame carries the first and the others have been seen."""
        frame_id = frame.id & ID_MASK
        entry = self._frames.get(frame_id)
        if entry is None or frame.is_error or getattr(frame, "is_rtr", False):
            return None
        message, wanted = entry
        if frame_id <= MAX_STANDARD_ID and frame.is_extended != message.is_extended_frame:
            return None
        # A classic frame always has 8 bytes, of which `dlc` count; an FD frame has no padding.
        data = bytes(frame.data)[: getattr(frame, "dlc", None)]
        decoded = message.decode(data, decode_choices=False, allow_truncated=True)
        fresh = False
        for slot, name in wanted:
            if name in decoded:
                self._values[slot] = decoded[name]
                fresh = fresh or slot == 0
            elif len(data) < message.length:
                raise Rejected(
                    f"the frame is too short for {message.name}.{name}",
                    f"check that {self._role}.dbc is this car's",
                )
        return self._values if fresh and None not in self._values else None


def frame_filter(ids: Collection[int], ros1: bool = False) -> Callable[[bytes], bool]:
    """Tells from a serialized frame whether it is wanted, at a tenth of the cost of decoding it."""
    word = struct.Struct("<I").unpack_from

    def wanted(data: bytes) -> bool:
        # In both encodings the length of the header's frame_id is at byte 12, and the id follows
        # that text. Whatever looks different is left to the decoder.
        try:
            end = 16 + word(data, 12)[0]
            if ros1:
                return word(data, end)[0] & ID_MASK in ids
            return not data[1] or word(data, (end + 3) & -4)[0] & ID_MASK in ids
        except struct.error:
            return True

    return wanted


def angle_signals(dbc: str) -> list[str]:
    """The signals whose names suggest a steering angle."""
    return [
        f"{message.name}.{signal.name}"
        for message in _load(Path(dbc).expanduser()).values()
        for signal in message.signals
        if re.search("(steer|str|sas).*(ang|fraction)", signal.name, re.IGNORECASE)
    ]


def _load(path: Path) -> dict[str, Any]:
    try:
        status = path.stat()
        if status.st_size > MAX_DBC_BYTES:
            raise UserError(f"the DBC file {path} is larger than {MAX_DBC_BYTES >> 20} MB")
        return _parse(path, status.st_mtime_ns)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check steering.dbc") from None


@lru_cache(maxsize=4)
def _parse(path: Path, modified: int) -> dict[str, Any]:
    from cantools import database  # a quarter of a second, which only CAN users should pay

    logging.getLogger("cantools").setLevel(logging.ERROR)
    try:
        # Makers' files have overlapping signals and wrong ranges, which `strict` would refuse.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        loaded: Any = database.load_string(text, database_format="dbc", strict=False)
    except database.UnsupportedDatabaseFormatError as error:
        cause = " ".join(str(error).split())[:160]
        raise UserError(f"{path} is not a valid DBC file ({cause}); check steering.dbc") from None
    return {message.name: message for message in loaded.messages}


def _find(messages: dict[str, Any], name: str, role: str) -> tuple[Any, Any]:
    known = {f"{m.name}.{s.name}": (m, s) for m in messages.values() for s in m.signals}
    if name not in known:
        close = [other for other in known if other.endswith(f".{name}")]
        close = close or difflib.get_close_matches(name, known)
        hint = f"did you mean {' or '.join(close)}?" if close else "write MESSAGE.SIGNAL"
        raise UserError(f"{role}.signals: the DBC has no {name!r}; {hint}")
    return known[name]
