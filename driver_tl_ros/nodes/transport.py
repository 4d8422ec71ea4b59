"""Fast DDS settings under which a node that was killed hears the car again."""

from __future__ import annotations

import os
from importlib.metadata import version
from pathlib import Path

from driver_tl_ros.system.isolation import PROFILE_VARIABLES

PROFILE = Path(__file__).with_name("fastdds.xml")
KILTED = 9  # rclpy's major version, from which the variable has its new name


def use_profile() -> None:
    """Before ROS starts. A profile of the user's own stays in force."""
    renamed = int(version("rclpy").partition(".")[0]) >= KILTED
    old, new = map(os.environ.get, PROFILE_VARIABLES)
    if not (old or new):
        os.environ[PROFILE_VARIABLES[renamed]] = str(PROFILE)
    elif renamed and old == new:  # a replay sets both, and the old name draws a warning
        del os.environ[PROFILE_VARIABLES[0]]
