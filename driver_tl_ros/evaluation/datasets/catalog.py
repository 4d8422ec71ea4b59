"""Which public data set a folder holds."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.evaluation.datasets import delft, gr_cup, opends, r3, uah
from driver_tl_ros.evaluation.datasets.drives import Entry

READERS = {"UAH": uah, "Delft": delft, "R3": r3, "GR Cup": gr_cup, "OpenDS": opends}
CAVEATS = {
    "UAH": "UAH's steering is derived from a phone's smoothed yaw rate, which flatters 0.1 s.",
    "Delft": "Delft is a driving simulator, and its pose is integrated from the steering.",
    "R3": "R3's steering is derived from the yaw rate, and each scenario stands for a driver.",
    "GR Cup": "In GR Cup a car stands for its driver, and the yaw rate is from an accelerometer.",
    "OpenDS": "OpenDS is a driving simulator.",
}


class DataSet(NamedTuple):
    name: str
    entries: list[Entry]  # by driver, and then in the order driven
    development: tuple[str, ...]  # the drivers on whom the built-in constants were tuned


def find(folder: Path) -> list[DataSet]:
    """Every public data set under `folder`."""
    found = [DataSet(name, each.find(folder), each.DEVELOPMENT) for name, each in READERS.items()]
    return [each for each in found if each.entries]
