"""Signals in raw CAN frames, through a DBC file."""

from __future__ import annotations

import struct
from collections.abc import Callable, Collection, Sequence
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.signals.messages.dbc import ID_MASK, MAX_STANDARD_ID, load_dbc
from driver_tl_ros.signals.messages.fields import Rejected


class CanSignals:
    """The latest values of some signals, which may lie in several messages."""

    def __init__(self, role: str, dbc: str, names: Sequence[str]) -> None:
        if not dbc:
            raise UserError(f"{role}.signals needs a DBC file: set steering.dbc")
        self._role, self._dbc = role, load_dbc(dbc)
        self._frames: dict[int, tuple[Any, list[tuple[int, str]]]] = {}
        self._values: list[float | None] = []
        self.found: list[tuple[Any, Any]] = []  # cantools' message and signal, for each value
        for name in names:
            self.add(name, f"{role}.signals")

    @property
    def ids(self) -> frozenset[int]:
        return frozenset(self._frames)

    def add(self, name: str, setting: str) -> None:
        """Read one more signal, as the last of the values."""
        message, signal = self._dbc.find(name, setting)
        if any(signal is other for _, other in self.found):
            raise UserError(f"{setting} lists {name} twice")
        wanted = self._frames.setdefault(message.frame_id, (message, []))[1]
        wanted.append((len(self._values), signal.name))
        self._values.append(None)
        self.found.append((message, signal))

    def read(self, frame: Any) -> list[Any] | None:
        """All the values, if this frame carries the first and the others have been seen."""
        frame_id = frame.id & ID_MASK
        entry = self._frames.get(frame_id)
        if entry is None or frame.is_error or getattr(frame, "is_rtr", False):
            return None
        message, wanted = entry
        # Some DBC files flag an 11-bit id as extended, so that flag rules no frame out.
        if frame_id <= MAX_STANDARD_ID and frame.is_extended and not message.is_extended_frame:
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
