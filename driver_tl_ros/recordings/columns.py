"""What loggers' files share, whatever their format: named columns, and counts of what is lost."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.messages.units import is_unit

ROWS = 20_000  # held at once
MAX_COLUMNS = 20_000
LARGE_SHARE = 0.1  # of a file; a larger loss is an error
FEW = 10  # drops, such as a footer's lines, which are never a large loss
# `Speed [km/h]`, or RaceCapture's `Speed|"mph"|0|150|10`.
_STATED_UNIT = re.compile(r'(.+?)\s*(?:[\[({]([^\[\](){}]*)[\])}]|\|"?([^|"]*)"?\|.*)')
_AROUND_UNIT = "[](){}- "


class Column(NamedTuple):
    name: str  # as in the file; a repeated name gets a number, as `speed#2`
    stem: str  # its words in lower case, without the unit, as `steering_angle`
    unit: str  # as in the file; may be empty


class Readings(NamedTuple):
    """Some rows of one column."""

    times: Array  # seconds
    values: Array  # NaN for an empty cell


@dataclass
class Count:
    what: str  # in the plural, as `rows`
    read: int = 0  # with the dropped ones
    dropped: int = 0
    why: str = ""  # the first were dropped

    def drop(self, count: int, why: str) -> None:
        if count > 0:
            self.dropped, self.why = self.dropped + count, self.why or why

    def __str__(self) -> str:
        if not self.read:
            return f"there are no {self.what}: {self.why}"
        return f"{self.dropped} of {self.read} {self.what} are dropped: {self.why}"


class CountedFile:
    """The counts are those of the last reading that reached the end of the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._counts: dict[str, Count] = {}  # by `what`

    def counts(self) -> tuple[int, int]:
        """The rows or frames that were read, and those that were dropped, wholly or in part."""
        read = max((each.read for each in self._counts.values()), default=0)
        return read, min(sum(each.dropped for each in self._counts.values()), read)

    def losses(self) -> list[str]:
        return [f"{self.path.name}: {each}" for each in self._counts.values() if each.why]

    def refuse_large_loss(self, what: str) -> None:
        count = self._counts.get(what)
        if count and count.dropped > max(FEW, LARGE_SHARE * count.read):
            raise UserError(f"{self.path}: too much is lost; {count}")


class ColumnFile(CountedFile):
    """Opening it lists the columns. No file stays open between readings."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.columns: list[Column] = []

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        """The named columns, one stretch of time after another."""
        raise NotImplementedError

    def time_column(self, settings: TableInput) -> Column | None:
        """With the unit that it is read in. None where each column brings its own times."""
        return None

    def find(self, name: str) -> list[Column]:
        """The column of exactly this name, or else those of the same words."""
        exact = [each for each in self.columns if each.name == name]
        stem = column(name).stem
        return exact or [each for each in self.columns if each.stem == stem]


def column(name: str, unit: str = "") -> Column:
    """The unit may be in the name, as in `Speed [km/h]`, `speed_kmh` and `Speed in km/h`."""
    # OxTS puts the device in front, in brackets, and TrackAddict puts `*OBD` behind.
    stem = re.sub(r"^\[.*?\](?=\w)|\s\*\w+$", "", name)
    if found := _STATED_UNIT.fullmatch(stem):
        stem, unit = found[1], unit or found[2] or found[3] or ""
    stem = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", stem).lower()
    words = re.findall(r"[^\W_]+|°", stem)
    for count in () if found else (4, 3, 2, 1):  # a unit may be several words, as `m per s`
        ending = "".join(words[-count:])
        if len(words) > count and is_unit(ending):
            stem = "_".join(words[:-count]).removesuffix("_in")
            return Column(name, stem, unit.strip(_AROUND_UNIT) or ending)
    return Column(name, "_".join(words), unit.strip(_AROUND_UNIT))


def numbered(path: Path, columns: Iterable[Column]) -> list[Column]:
    """With a name of its own for each: `speed`, `speed#2`, `speed#3`."""
    seen, result = Counter[str](), []
    for each in columns:
        seen[each.name] += 1
        repeat = seen[each.name]
        result.append(each._replace(name=f"{each.name}#{repeat}") if repeat > 1 else each)
    if len(result) > MAX_COLUMNS:
        raise UserError(f"{path} has more than the limit of {MAX_COLUMNS} columns")
    return result


def values_of(name: str) -> str:
    """What the Count of one column is called."""
    return f"values of {name}"


def optional_package(module: str, requirement: str, path: Path) -> Any:
    """The advice holds NumPy's version, since ROS's messages and SciPy are built against it."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingPackageError(
            f'to read {path}, run `pip install "{requirement}" numpy=={np.__version__}`. If no '
            "version fits this NumPy, keep it, and use `driver-tl convert` from a virtual "
            "environment without ROS"
        ) from None
