"""Steering logs with the columns `time,steering,speed` and perhaps `yaw_rate`, as drives.

They have no pose. Heading and position are dead-reckoned from the yaw rate or, where there is
none, from the steering by a bicycle model.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.integrate import cumulative_trapezoid

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets.drives import Drive, dead_reckoned, yaw_rate_for


def load(folder: Path, pattern: str = "*.csv") -> list[Drive]:
    """One drive a file. The logs name no driver, so each file stands for one."""
    files = sorted(folder.glob(pattern))
    if not files:
        raise UserError(f"{folder} holds no {pattern}")
    return [_log(path) for path in files]


def _log(path: Path) -> Drive:
    try:
        table = np.genfromtxt(path, delimiter=",", names=True, encoding="utf-8-sig")
        time, angle, speed = table["time"], table["steering"], table["speed"]
    except (ValueError, IndexError) as error:
        raise UserError(f"{path} is no table of time, steering and speed: {error}") from error
    measured = "yaw_rate" in (table.dtype.names or ())
    yaw_rate = table["yaw_rate"] if measured else yaw_rate_for(angle, speed)
    yaw = cumulative_trapezoid(yaw_rate, time, initial=0)
    return Drive(path.stem, path.stem, dead_reckoned(time, angle, yaw, speed, yaw_rate), [])
