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
    if not any(map(os.environ.get, PROFILE_VARIABLES)):
        renamed = int(version("rclpy").partition(".")[0]) >= KILTED
        os.environ[PROFILE_VARIABLES[renamed]] = str(PROFILE)
