"""A file of named columns, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.messages.units import ANGLE, SPEED, TIME, TURN_RATE, unit_name

ROWS = 20_000  # held at once
MAX_COLUMNS = 20_000
_BRACKETS = re.compile(r"(.+?)\s*[\[({]([^\[\](){}]*)[\])}]")


class Column(NamedTuple):
    name: str  # as in the file
    stem: str  # its words in lower case, without the unit, as `steering_angle`
    unit: str  # as in the file; may be empty


class Readings(NamedTuple):
    """Some rows of one column."""

    times: Array  # seconds
    values: Array  # NaN for an empty cell


class ColumnFile:
    """Opening it lists the columns. No file stays open between readings."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.columns: list[Column] = []
        self._losses: dict[str, str] = {}  # by column

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        """The named columns, one stretch of time after another."""
        raise NotImplementedError

    def time_column(self, settings: TableInput) -> Column | None:
        """None where each column brings its own times."""
        return None

    def losses(self) -> list[str]:
        """One line on each column that was not read as it stands, so far."""
        return list(self._losses.values())

    def find(self, name: str) -> list[Column]:
        """The columns of exactly this name, or else of the same words."""
        exact = [each for each in self.columns if each.name == name]
        return exact or [each for each in self.columns if each.stem == column(name).stem]


def column(name: str, unit: str = "") -> Column:
    """The unit may be in the name, as in `Speed [km/h]` and `speed_kmh`."""
    stem = name
    if found := _BRACKETS.fullmatch(name):
        stem, unit = found[1], unit or found[2]
    stem = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", stem).lower()
    words = re.findall(r"[^\W_]+|°", stem)
    for count in (3, 2, 1):
        ending = "".join(words[-count:])
        known = any(unit_name(ending, each) for each in (ANGLE, TURN_RATE, SPEED, TIME))
        if known and len(words) > count and not found:
            words, unit = words[:-count], unit or ending
            break
    return Column(name, "_".join(words), unit.strip("[](){}- "))
