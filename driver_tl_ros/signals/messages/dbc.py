"""Signals by name from a DBC file.

Only the messages that are asked for go to cantools. Makers' files have faults in comments,
attributes and other messages, for which it would refuse the whole file.
"""

from __future__ import annotations

import difflib
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from driver_tl_ros.errors import UserError

MAX_DBC_BYTES = 20 << 20
MAX_STANDARD_ID = 0x7FF
ID_MASK = 0x1FFFFFFF  # the bits above are flags, in a DBC as in SocketCAN
MAX_SIGN_SIGNALS = 8  # of a message, that are worth trying
EXTENDED = 0x80000000

_MESSAGE = re.compile(r"BO_\s+(\d{1,10})\s+(\w+)\s*:\s*(\d+)")
_SIGNAL = re.compile(r'SG_\s+(\w+)\s*(\w*)\s*(:[^"]*"[^"]*")')
_DETAIL = re.compile(r"(VAL_|SIG_VALTYPE_|SG_MUL_VAL_)\s+(\d{1,10})\s+(\w+)([^;]*)")
_LAYOUT = re.compile(r'\|\s*(\d+)[^"]*"([^"]*)"')
_SIGN = re.compile("sign|sgn|vz|vorz|neg|dir|left|right", re.IGNORECASE)
_INVALID = re.compile("inval|init|err|fault|fail|fehler|sna|avail|unknown|start", re.IGNORECASE)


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
        for line in map(str.strip, path.read_text("utf-8-sig", "replace").splitlines()):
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
        if abs(value) > abs(signal.scale) / 2 or _INVALID.search(str(name)):
            codes[value] = str(name)
    return codes


def has_one_sign(signal: Any) -> bool:
    return not (signal.is_signed or signal.is_float) and signal.offset * signal.scale >= 0


def sign_signals(message: Any) -> list[str]:
    """The message's single bits, those with a name like a sign's first."""
    bits = [signal.name for signal in message.signals if signal.length == 1]
    bits.sort(key=lambda bit: not _SIGN.search(bit))
    return [f"{message.name}.{bit}" for bit in bits[:MAX_SIGN_SIGNALS]]
