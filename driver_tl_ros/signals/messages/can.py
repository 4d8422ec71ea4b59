"""Signals in raw CAN frames, by their names in a DBC file.

Only the messages that are asked for go to cantools. Makers' files have faults in comments,
attributes and other messages, for which it would refuse the whole file.
"""

from __future__ import annotations

import difflib
import logging
import math
import re
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.signals.messages.fields import Rejected

SignalReader = Callable[[bytes], float | None]

MAX_DBC_BYTES = 20 << 20
MAX_STANDARD_ID = 0x7FF
ID_MASK = 0x1FFFFFFF  # the bits above are flags, in a DBC as in SocketCAN
MAX_SIGN_SIGNALS = 8  # of a message, that are worth trying
EXTENDED = 0x80000000
# A J1939 id is a priority, a parameter group, and the address of the sender.
GROUP_MASK, NO_SENDER = 0x03FFFF00, 0xFE
J1939_VALID = 0xFB / 0x100  # the share of a signal's range below its codes for "not available"

_MESSAGE = re.compile(r"BO_\s+(\d{1,10})\s+(\w+)\s*:\s*(\d+)")
_SIGNAL = re.compile(r'SG_\s+(\w+)\s*(\w*)\s*(:[^"]*"[^"]*")')
_DETAIL = re.compile(r"(VAL_|SIG_VALTYPE_|SG_MUL_VAL_)\s+(\d{1,10})\s+(\w+)([^;]*)")
_LAYOUT = re.compile(r'\|\s*(\d+)[^"]*"([^"]*)"')
_J1939 = re.compile(r'"ProtocolType"\s+"J1939"|"VFrameFormat"\s+"J1939PG"')
_SIGN = re.compile("sign|sgn|vz|vorz|neg|dir|left|right", re.IGNORECASE)
INVALID = re.compile("inval|init|err|fault|fail|fehler|sna|avail|unknown|start", re.IGNORECASE)


class _Block(NamedTuple):
    frame_id: int  # as written
    length: int
    signals: dict[str, str]  # each one's line


class Dbc:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._blocks: dict[str, _Block] = {}
        self._details: dict[int, list[tuple[str, str, str]]] = {}
        self._messages: dict[str, Any] = {}
        signals: dict[str, str] = {}
        text = path.read_text("utf-8-sig", "replace")
        self._j1939 = bool(_J1939.search(text))
        for line in map(str.strip, text.splitlines()):
            if found := _SIGNAL.match(line):
                signals[found[1]] = f" SG_ {' '.join(found.groups())} Vector__XXX"
            elif found := _MESSAGE.match(line):
                signals = {}
                self._blocks[found[2]] = _Block(int(found[1]), int(found[3]), signals)
            elif found := _DETAIL.match(line):
                self._details.setdefault(int(found[2]), []).append((found[1], found[3], found[4]))
        if not self._blocks:
            raise UserError(f"{path} is not a valid DBC file (no message); check steering.dbc")
        self._names = [
            f"{name}.{each}" for name, block in self._blocks.items() for each in block.signals
        ]

    def find(self, name: str, setting: str) -> tuple[Any, Any]:
        """cantools' message and signal for `MESSAGE.SIGNAL`."""
        if name not in self._names:
            close = [other for other in self._names if other.endswith(f".{name}")]
            close = close or difflib.get_close_matches(name, self._names)
            hint = f"did you mean {' or '.join(close)}?" if close else "write MESSAGE.SIGNAL"
            raise UserError(f"{setting}: the DBC has no {name!r}; {hint}")
        owner, _, signal = name.partition(".")
        if owner not in self._messages:
            self._messages[owner] = self._parse(owner)
        return self._messages[owner], self._messages[owner].get_signal_by_name(signal)

    def _is_j1939(self, frame_id: int) -> bool:
        return frame_id > MAX_STANDARD_ID and (self._j1939 or frame_id & 0xFF == NO_SENDER)

    def ids_of(self, frame_id: int) -> list[int]:
        """The ids that a message may come with.

        J1939 matches by parameter group, unless the DBC lists the group for several senders.
        """
        if not self._is_j1939(frame_id):
            return [frame_id]
        group = frame_id & GROUP_MASK
        listed = sum(block.frame_id & GROUP_MASK == group for block in self._blocks.values())
        senders = range(0x100) if listed == 1 else [frame_id & 0xFF]
        return [priority << 26 | group | sender for priority in range(8) for sender in senders]

    def reader(self, message: Any, signal: Any) -> SignalReader:
        """As `signal_reader`, with NaN for J1939's codes for an error or a missing value."""
        read = signal_reader(message, signal)
        if not self._is_j1939(message.frame_id) or signal.is_signed or signal.length < 8:
            return read
        limit = J1939_VALID * 2**signal.length

        def available(data: bytes) -> float | None:
            value = read(data)
            is_code = value is not None and (value - signal.offset) / signal.scale >= limit
            return math.nan if is_code else value

        return available

    def outline(self) -> Iterator[tuple[str, int, int, str]]:
        """Each signal's name, frame id, length in bits and unit, with no message parsed."""
        for owner, block in self._blocks.items():
            for name, line in block.signals.items():
                if found := _LAYOUT.search(line):
                    yield f"{owner}.{name}", block.frame_id & ID_MASK, int(found[1]), found[2]

    def _parse(self, name: str) -> Any:
        from cantools import database  # a quarter of a second, which only CAN users should pay

        logging.getLogger("cantools").setLevel(logging.ERROR)
        block = self._blocks[name]
        number = block.frame_id
        if number > MAX_STANDARD_ID:
            number = number & ID_MASK | EXTENDED
        lines = ['VERSION ""', f"BO_ {number} {name}: {block.length} Vector__XXX"]
        lines += block.signals.values()
        lines += [
            f"{keyword} {number} {signal}{rest};"
            for keyword, signal, rest in self._details.get(block.frame_id, ())
            if signal in block.signals and not rest.count('"') % 2
        ]
        try:
            # Makers' files have overlapping signals and wrong ranges, which `strict` would refuse.
            loaded: Any = database.load_string("\n".join(lines), "dbc", strict=False)
        except database.UnsupportedDatabaseFormatError as error:
            cause = " ".join(str(error).split())[:160]
            raise UserError(f"{self._path}: the message {name} is not valid ({cause})") from None
        return loaded.messages[0]


class CanSignals:
    """The latest values of some signals, which may lie in several messages."""

    def __init__(self, role: str, dbc: str, names: Sequence[str]) -> None:
        if not dbc:
            raise UserError(f"{role}.signals needs a DBC file: set steering.dbc")
        self._role, self._dbc = role, load_dbc(dbc)
        self._frames: dict[int, tuple[Any, list[tuple[int, SignalReader]]]] = {}
        self._senders: dict[int, int] = {}  # by a J1939 message's id, the one that is followed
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
        ids = self._dbc.ids_of(message.frame_id)
        wanted = self._frames.get(ids[0], (message, []))[1]
        wanted.append((len(self._values), self._dbc.reader(message, signal)))
        self._frames |= dict.fromkeys(ids, (message, wanted))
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
        # Several J1939 units may send one group. The first that has the value is followed.
        if frame_id > MAX_STANDARD_ID and self._senders.get(message.frame_id) != frame_id & 0xFF:
            if message.frame_id in self._senders or math.isnan(wanted[0][1](data) or 0.0):
                return None
            self._senders[message.frame_id] = frame_id & 0xFF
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
            if math.isnan(size):
                raise Rejected("the sensor sends its code for 'not available'")
            return -size if sign_signal and values[count] else size

        return read


def load_dbc(name: str) -> Dbc:
    path = Path(name).expanduser()
    try:
        status = path.stat()
        if status.st_size > MAX_DBC_BYTES:
            raise UserError(f"the DBC file {path} is larger than {MAX_DBC_BYTES >> 20} MB")
        return _cached(path, status.st_mtime_ns)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check steering.dbc") from None


@lru_cache(maxsize=4)
def _cached(path: Path, modified: int) -> Dbc:
    return Dbc(path)


def named_codes(signal: Any) -> dict[float, str]:
    """The values of a measurement that the DBC gives a name, and that are thus no measurement.

    Zero may just be called `straight`. A signed signal's codes are often written unsigned.
    """
    codes = {}
    for raw, name in (signal.choices or {}).items():
        if signal.is_signed and 2 <= raw / 2 ** (signal.length - 2) < 3:
            raw -= 2**signal.length
        value = signal.conversion.raw_to_scaled(raw, decode_choices=False)
        if abs(value) > abs(signal.scale) / 2 or INVALID.search(str(name)):
            codes[value] = str(name)
    return codes


def has_one_sign(signal: Any) -> bool:
    return not (signal.is_signed or signal.is_float) and signal.offset * signal.scale >= 0


def sign_signals(message: Any) -> list[str]:
    """The message's single bits, those with a name like a sign's first."""
    bits = [signal.name for signal in message.signals if signal.length == 1]
    bits.sort(key=lambda bit: not _SIGN.search(bit))
    return [f"{message.name}.{bit}" for bit in bits[:MAX_SIGN_SIGNALS]]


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
