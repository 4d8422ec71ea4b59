"""Signals in raw CAN frames, through a DBC file."""

from __future__ import annotations

import struct
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal

from driver_tl_ros.errors import UserError
from driver_tl_ros.signals.messages.dbc import ID_MASK, MAX_STANDARD_ID, load_dbc, named_codes
from driver_tl_ros.signals.messages.fields import Rejected

SignalReader = Callable[[bytes], float | None]


class CanSignals:
    """The latest values of some signals, which may lie in several messages."""

    def __init__(self, role: str, dbc: str, names: Sequence[str]) -> None:
        if not dbc:
            raise UserError(f"{role}.signals needs a DBC file: set steering.dbc")
        self._role, self._dbc = role, load_dbc(dbc)
        self._frames: dict[int, tuple[Any, list[tuple[int, SignalReader]]]] = {}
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
        wanted.append((len(self._values), signal_reader(message, signal)))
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
        values, fresh = self._values, False
        for slot, read in wanted:
            if (value := read(data)) is not None:
                values[slot] = value
                fresh = fresh or slot == 0
            elif len(data) < message.length:
                raise Rejected(
                    f"the frame is too short for {message.name}.{self.found[slot][1].name}",
                    f"check that {self._role}.dbc is this car's",
                )
        return values if fresh and None not in values else None

    def measurement(self, sign_signal: str) -> Callable[[Any], float | None]:
        """A function that gives the signals' sum from a frame, unless one holds a named code."""
        message, count, role = self.found[0][0], len(self.found), self._role
        codes = [(slot, each) for slot, (_, s) in enumerate(self.found) if (each := named_codes(s))]
        if sign_signal:
            self.add(sign_signal, f"{role}.sign_signal")
            if self.found[-1][0] is not message:
                raise UserError(f"{role}.sign_signal must be in {message.name}, with the size")

        def read(frame: Any) -> float | None:
            values = self.read(frame)
            if values is None:
                return None
            for slot, names in codes:
                if values[slot] in names:
                    raise Rejected(f"the sensor sends its code for {names[values[slot]]!r}")
            size: float = sum(values[:count])
            return -size if sign_signal and values[count] else size

        return read


def signal_reader(message: Any, signal: Any) -> SignalReader:
    """A function that gives one signal from a frame's bytes; None if they do not hold it.

    cantools decodes all of a message's signals, which takes ten times as long as shifting out one.
    """
    if signal.multiplexer_ids or signal.is_float:
        from cantools.database import DecodeError

        def decode(data: bytes) -> Any:
            try:
                return message.decode(data, False, allow_truncated=True).get(signal.name)
            except DecodeError:  # a multiplexer's value that the DBC does not list
                return None

        return decode
    order: Literal["big", "little"] = "big" if signal.byte_order == "big_endian" else "little"
    first, bit = divmod(signal.start, 8)
    length, scale, offset = signal.length, signal.scale, signal.offset
    # A big-endian signal starts at its highest bit, and runs on into the bytes that follow.
    bits = length + (7 - bit if order == "big" else bit)
    end, shift = first + (bits + 7) // 8, -bits % 8 if order == "big" else bit
    mask, sign, from_bytes = (1 << length) - 1, signal.is_signed << (length - 1), int.from_bytes

    def shifted(data: bytes) -> Any:
        if len(data) < end:
            return None
        raw = from_bytes(data[first:end], order) >> shift & mask
        return ((raw ^ sign) - sign) * scale + offset

    return shifted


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
