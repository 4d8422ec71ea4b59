"""Which public data set a folder holds."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.evaluation.datasets import delft, gr_cup, opends, r3, uah
from driver_tl_ros.evaluation.datasets.drives import Entry

READERS = {"UAH": uah, "Delft": delft, "R3": r3, "GR Cup": gr_cup, "OpenDS": opends}


class DataSet(NamedTuple):
    name: str
    entries: list[Entry]  # by driver, and then in the order driven
    development: tuple[str, ...]  # the drivers on whom the built-in constants were tuned


def find(folder: Path) -> list[DataSet]:
    """Every public data set under `folder`."""
    found = [DataSet(name, each.find(folder), each.DEVELOPMENT) for name, each in READERS.items()]
    return [each for each in found if each.entries]
